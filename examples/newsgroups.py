"""Sort posts into newsgroups: from all the training posts, then from only 100.

Give it the folder that holds 20news-bydate-train and 20news-bydate-test. With --embed, the 100 posts are also
compared by a sentence-embedding model, which needs nearkin[embed] and some minutes.
"""

import sys
from pathlib import Path

import polars as pl

import nearkin as nk

train, test = (nk.read(Path(sys.argv[1], f"20news-bydate-{part}")) for part in ("train", "test"))
print(f"{len(train):,} labelled posts:", nk.evaluate(nk.KNN(), train, "label", test=test))

few = train.filter(pl.int_range(pl.len()).shuffle(seed=0).over("label") < 5)
many = test.sample(5_000, seed=0)
print("100 labelled posts:", nk.evaluate(nk.KNN(), few, "label", test=many))
if "--embed" in sys.argv:
    print("100 labelled posts, embedded:", nk.evaluate(nk.KNN(types={"text": "embedding"}), few, "label", test=many))

index = nk.build_index(train, columns=["text"], ids="file")
print("Posts about a shuttle launch:", index.search("space shuttle launch", k=3).ids[0].tolist())
