"""No line separates a disc from the ring around it. A kernel does, and so does a line with the right column."""

import numpy as np

import nearkin as nk

rng = np.random.default_rng(0)
labels = np.repeat(["disc", "ring"], 200)
angles, radii = rng.uniform(0, 2 * np.pi, 400), np.where(labels == "disc", 1, 3) + rng.normal(0, 0.3, 400)
points = np.column_stack([radii * np.cos(angles), radii * np.sin(angles)])

for kernel in ("linear", "poly", "rbf"):
    print(f"{kernel}:", nk.evaluate(nk.SVM(kernel), points, labels))

lifted = np.column_stack([points, (points**2).sum(axis=1)])
print("linear, with the squared radius:", nk.evaluate(nk.SVM("linear"), lifted, labels))
