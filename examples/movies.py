"""Recommend films. Give it the folder of MovieLens's ratings.csv and movies.csv."""

import sys
from pathlib import Path

import nearkin as nk

ratings, movies = (nk.read(Path(sys.argv[1], name)) for name in ("ratings.csv", "movies.csv"))
titles = dict(movies.select("movieId", "title").iter_rows())
print(nk.evaluate_ranking(nk.Recommender(), ratings))

model = nk.Recommender().fit(ratings, user="userId", item="movieId", time="timestamp", items=movies)
found = model.recommend([1], k=3)
for film, stars, reason in zip(found.ids[0], model.predict(1, found.ids[0]), found.because[0], strict=True):
    print(f"{titles[film]}: {stars:.1f} stars" + (f", because you liked {titles[reason]}" if reason else ""))

print("Like Toy Story:", [titles[film] for film in model.similar(1, k=3).ids[0]])
westerns = model.recommend(liked=[260, 1196], k=3, where="genres LIKE '%Western%'")
print("Westerns for someone new, who liked Star Wars:", [titles[film] for film in westerns.ids[0]])
