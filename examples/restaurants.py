"""The nearest restaurant by road, in a town whose streets are one-way in turn."""

import polars as pl

import nearkin as nk

SIDE, BLOCK = 8, 100  # junctions along each side, and the metres between two


def junction(east: int, north: int) -> str:
    return f"{east}E {north}N"


edges = []
for street in range(SIDE):
    for step in range(SIDE - 1):
        start, end = (step, step + 1) if street % 2 == 0 else (step + 1, step)
        edges.append((junction(start, street), junction(end, street), BLOCK))
        edges.append((junction(street, end), junction(street, start), BLOCK))

restaurants = pl.DataFrame({"name": ["Corner Café", "Noodle Bar"], "east": [2, 5], "north": [2, 2]})
restaurants = restaurants.with_columns(junction=pl.format("{}E {}N", "east", "north"))

by_air = nk.build_index(restaurants, ids="name", columns=["east", "north"], scale=False).search({"east": 3, "north": 2})
by_road = nk.build_index(restaurants, nk.network(edges), ids="name", columns=["junction"]).search(junction(3, 2))
print("As the crow flies:", dict(zip(by_air.ids[0], (BLOCK * by_air.distances[0]).tolist(), strict=True)))
print("By road:", dict(zip(by_road.ids[0], by_road.distances[0].tolist(), strict=True)))
