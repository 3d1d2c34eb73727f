"""Write the iris and digits data that scikit-learn ships as two CSV files, in the folder given."""

import sys
from pathlib import Path

import polars as pl
from sklearn import datasets

folder = Path(sys.argv[1])
folder.mkdir(parents=True, exist_ok=True)
for name, target, bunch in [("iris", "species", datasets.load_iris()), ("digits", "digit", datasets.load_digits())]:
    table = pl.DataFrame(bunch.data, bunch.feature_names)
    table.with_columns(pl.Series(target, bunch.target_names[bunch.target])).write_csv(folder / f"{name}.csv")
