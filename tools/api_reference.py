"""Write docs/api.md from the signatures and docstrings: python tools/api_reference.py"""

import inspect
import re
from dataclasses import MISSING, fields, is_dataclass
from functools import cached_property
from pathlib import Path
from pkgutil import resolve_name

PAGE = Path(__file__).parents[1] / "docs" / "api.md"

# For each guide, its functions and classes, each class with the members that users may rely on.
GUIDES = {
    ("Reading", "reading.md"): {"read": "", "scan": "", "io.scans.in_files:Results": "write collect"},
    ("Search", "search.md"): {
        "build_index": "",
        "Index": "search within like graph with_rows without rows ids table recall clusters cluster_mates prepared",
        "search.scanned:ScannedIndex": "search within like rows",
        "Neighbours": "",
        "Matches": "",
        "pairwise": "",
        "threads": "",
    },
    ("Metrics and features", "metrics.md"): dict.fromkeys(["Minkowski", "network", "Entropy", "Embed", "Pictures"], ""),
    ("k-NN", "knn.md"): {
        "KNN": "fit",
        "KNNModel": "predict probabilities explain with_rows classes settings weights",
        "learn.explanation:Explanation": "",
    },
    ("Other learners", "learners.md"): {
        "NaiveBayes": "fit",
        "learn.bayes:NaiveBayesModel": "predict probabilities explain with_rows classes settings",
        "posterior": "",
        "SVM": "fit",
        "learn.svm:SVMModel": "predict probabilities explain classes settings",
        "Auto": "fit",
        "learn.auto:AutoModel": "predict probabilities explain classes settings",
    },
    ("Evaluation", "evaluation.md"): {
        "evaluate": "",
        "Evaluation": "notes as_dict",
        "column_costs": "",
        "write_report": "",
    },
    ("Clustering", "clustering.md"): {
        "KMeans": "fit",
        "KMeansModel": "predict memberships inertia nearest telling named named_from with_rows",
        "Hierarchy": "fit",
        "HierarchyModel": "predict cut labels centers nearest telling",
        "SOM": "fit",
        "SOMModel": "predict positions grid u_matrix nearest telling",
    },
    ("Recommendations", "recommending.md"): {
        "Recommender": "fit",
        "learn.recommend.model:RecommenderModel": "recommend similar predict with_rows relinked items",
        "learn.recommend.model:Recommendations": "because",
        "evaluate_ranking": "",
    },
    ("Spelling", "spelling.md"): {"Speller": "fit", "learn.spell.model:SpellerModel": "correct suggest with_rows"},
    ("Learning from feedback", "online.md"): {
        "online:Guesser": "predict updated",
        **{f"online:{name}": "" for name in ("Mean", "Mode", "BestGuess", "KNN", "NaiveBayes", "ClusterMean")},
        "online:Chooser": "predict updated guess judged leader leaderboard",
        "online:evaluate": "",
        "plot_progress": "",
    },
    ("The model file", "model-file.md"): dict.fromkeys(["save", "load", "InputError"], ""),
}
MADE_BY_NEARKIN = re.compile(
    r"Model$|Index$|Results|Neighbours|Matches|Explanation|Evaluation|Recommendations|Guesser|Error"
)
ENCODING = ("scale", "columns", "ignore", "types", "derive", "vectoriser")


def call(name: str, function) -> str:
    """Without types. A guesser's keyword fields are what it has learned, and no setting."""
    is_guesser = hasattr(function, "with_answer")
    own = [
        one.replace(annotation=one.empty)
        for one in inspect.signature(function).parameters.values()
        if one.name not in ("self", "panel") and not (is_guesser and one.kind is one.KEYWORD_ONLY)
    ]
    if is_dataclass(function) and any(
        one.name == "vectoriser" and one.default is not MISSING for one in fields(function)
    ):
        own = [
            *(one for one in own if one.name not in ENCODING),
            inspect.Parameter("encoding", inspect.Parameter.VAR_KEYWORD),
        ]
    return f"{name}{inspect.Signature(own)}"


def prose(thing) -> str:
    """The docstring, without its examples."""
    text = inspect.cleandoc(thing.__doc__ or "").partition("\n>>>")[0].strip()
    if re.fullmatch(r"\w+\(.*\)", text, re.DOTALL):  # a dataclass made it up
        return ""
    text, _, arguments = text.partition("\nArgs:\n")
    return (text.strip() + "\n\n" + re.sub(r"(?m)^ +(\w+): ", r"- `\1`: ", arguments)).strip()


def entry(path: str, members: str) -> str:
    thing = resolve_name(f"nearkin.{path}" if ":" in path else f"nearkin:{path}")
    name = f"nk.{path.replace(':', '.')}"
    title = thing.__name__ if MADE_BY_NEARKIN.search(name) else call(name, thing)
    lines = [
        f"| `{call(one, member) if callable(member) else one}` | {' '.join(prose(member).split())} |"
        for one in members.split()
        for member in [inspect.getattr_static(thing, one)]
        if callable(member) or isinstance(member, property | cached_property)
    ]
    table = "\n".join(["| member | |", "|---|---|", *lines]) if lines else ""
    return "\n\n".join(filter(None, [f"### `{title}`", prose(thing), table]))


def page() -> str:
    parts = [
        "# API reference",
        "Made from the docstrings by `tools/api_reference.py`. Each guide has examples, and the fields of each result. "
        "`**encoding` stands for the [settings of tables](tables.md); "
        "the [scikit-learn estimators](scikit-learn.md) have their namesakes' methods.",
    ]
    for (title, guide), entries in GUIDES.items():
        parts += [f"## [{title}]({guide})", *(entry(*pair) for pair in entries.items())]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page())
