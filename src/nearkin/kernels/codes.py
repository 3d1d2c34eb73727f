"""What the kernels call each metric. This is the one module here that does not load Numba."""

EUCLIDEAN, COSINE, INNER_PRODUCT, MANHATTAN, MAXIMUM, HAMMING, JACCARD, CANBERRA, BRAY_CURTIS, GOWER = range(10)
NO_KERNEL = -1

GAP = 1e100  # under Gower's distance, a value that is missing
LEAST_SQUARE = 2.0**-1022  # under cosine, a vector with a smaller squared length has lost its digits, and counts as 0
