"""Find the topics in a pile of posts, with no labels. Then name them from 100 labelled posts, and sort new ones.

Give it the folder that holds 20news-bydate-train and 20news-bydate-test.
"""

import sys
from pathlib import Path

import polars as pl

import nearkin as nk

posts, new = (nk.read(Path(sys.argv[1], f"20news-bydate-{part}")) for part in ("train", "test"))
topics = nk.KMeans(30, columns=["text"]).fit(posts)
for size, telling, nearest in zip(topics.sizes, topics.telling(6), topics.nearest(), strict=True):
    print(f"{size:5,} posts: {' '.join(term for term, _ in telling):<60} such as {nearest[0].cells['file']}")

few = posts.filter(pl.int_range(pl.len()).shuffle(seed=0).over("label") < 5)
is_right = topics.named_from(few, "label").predict(new) == new["label"].to_numpy()
print(f"Named from {len(few)} posts: accuracy {is_right.mean():.3f} over 20 newsgroups")
