"""A search box that asks "did you mean", and learns from what is typed into it."""

import nearkin as nk

speller = nk.Speller().fit({"inigo montoya": 910, "indigo montoya": 12, "inigo mantoya": 3, "hannah montana": 500})

for typed in ["Indigo Montoya", "Inigo Montana", "Neego Montoya", "Inigo Mantoya", "Hannah Montana", "Fezik"]:
    meant = speller.correct(typed)
    print(typed if meant == typed else f"{typed}: did you mean {meant}?")

speller = speller.with_rows(["fezzik"] * 20)  # the afternoon's searches
print("Fezik: did you mean", speller.correct("Fezik") + "?")
