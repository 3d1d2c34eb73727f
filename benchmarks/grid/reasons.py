"""Why a row is slower than its peer, by the start of its feature and name."""

FIXED = "Checking the input and choosing a way, in Python, is most of so short a call."
TABLE = "Working out each column's type takes a few Polars calls a column, and the peer is told the types."
SYNCED = "nearkin adds a checksum and waits for the disk, and the peer does neither."
CALIBRATED = "nearkin fits up to three more machines to calibrate its probabilities, and the peer gives none."
LOADING = "Most of it is importing Typer, Polars and Numba, and the script imports less."

REASONS = {
    "search, built adding rows": "Each addition makes a new index, whose segments are searched apart and merged.",
    "search pandas": TABLE,
    "search Polars": TABLE,
    "k-NN pandas": TABLE,
    "k-NN Polars": TABLE,
    "naive Bayes pandas": TABLE,
    "naive Bayes Polars": TABLE,
    "k-means pandas": TABLE,
    "k-means Polars": TABLE,
    "k-means fitted": "It first reads every row, to check it and to bound the rounding, so that each label is exact.",
    "hierarchy": "Both call SciPy's linkage; nearkin fills the whole matrix of distances first, and the peer half.",
    "model file save an ": SYNCED,
    "model file save and": f"{SYNCED} nearkin's file also holds the table.",
    "SVM": CALIBRATED,
    "Auto": "Its k-NN also chooses k, the votes and the metric in each fold, and the peer's is a plain 5-NN.",
    "map": "It makes 30 passes over the rows, and the peer one.",
    "recommender fitted": "Looking up the user and naming the items, in Python, is nearly all of a call.",
    "online": "Each answer makes a new model, in NumPy; River changes a few floats in place.",
    "read": "nearkin works out the encoding, dialect, header and types first, which takes 8 ms and more.",
    "command line `evaluate`, no": "It learns weights and chooses k in each fold, and the script scores a plain 5-NN.",
    "command line `index`": "It imports Typer, checks the rows, adds a checksum and waits for the disk.",
    "command line": LOADING,
    "HTTP": "It checks the request, and also sends scores, reasons or tickets.",
    "": FIXED,
}


def reason_for(feature: str, name: str) -> str:
    return next(reason for start, reason in REASONS.items() if f"{feature} {name}".startswith(start))
