"""Name faces, and say "unknown" for strangers. Give it a folder with a subfolder of photos for each person."""

import sys

import numpy as np
import polars as pl

import nearkin as nk

photos = nk.read(sys.argv[1])
print("Everyone:", nk.evaluate(nk.KNN(), photos, "label"))

people = photos["label"].unique().sort()
is_stranger = pl.col("label").is_in(people.sample(fraction=0.25, seed=0).to_list())
is_training = pl.int_range(pl.len()).over("label") < 0.7 * pl.len().over("label")
model = nk.KNN(unknown=0.05).fit(photos.filter(~is_stranger & is_training), "label")

known, strangers = photos.filter(~is_stranger & ~is_training), photos.filter(is_stranger)
print(f"Known faces named: {np.mean(model.predict(known) == known['label'].to_numpy()):.1%}")
print(f"Strangers accepted: {np.mean(model.predict(strangers) != 'unknown'):.1%}")
