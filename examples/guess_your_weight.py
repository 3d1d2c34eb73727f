"""Guess each visitor's weight, be told it, and learn. Give it Howell1.csv and, for a plot, a name such as out.png."""

import sys

import nearkin as nk

visitors = nk.read(sys.argv[1])
progress = nk.online.evaluate(nk.online.Chooser(), visitors, "weight")
for name, error in sorted(progress.scores.items(), key=lambda pair: pair[1]):
    print(f"{error:5.2f} kg off on average: {name}")

chooser, visitor = progress.guesser, {"height": 160, "age": 30, "male": 1}
print(f"For {visitor}, {chooser.leader} guesses {chooser.predict(visitor):.1f} kg.")
print(f"Told 58 kg, it guesses {chooser.updated(visitor, 58).predict(visitor):.1f} kg for the next one.")

if len(sys.argv) > 2:
    nk.plot_progress(progress, sys.argv[2])
