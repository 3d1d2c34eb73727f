"""Learning by likeness: fast, exact nearest neighbours and k-NN, from a raw file.

Each name is imported when it is first used, so `import nearkin` loads no other library.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from nearkin import online as online
    from nearkin.apps.report import write_report as write_report
    from nearkin.apps.report.progress import plot_progress as plot_progress
    from nearkin.data import threads as threads
    from nearkin.errors import InputError as InputError
    from nearkin.evaluation.costs import column_costs as column_costs
    from nearkin.evaluation.evaluate import evaluate as evaluate
    from nearkin.evaluation.ranking import evaluate_ranking as evaluate_ranking
    from nearkin.evaluation.result import Evaluation as Evaluation
    from nearkin.features.derived import Entropy as Entropy
    from nearkin.features.embedding import Embed as Embed
    from nearkin.features.images import Pictures as Pictures
    from nearkin.io import read as read
    from nearkin.io.scans.opening import scan as scan
    from nearkin.learn.auto import Auto as Auto
    from nearkin.learn.bayes import NaiveBayes as NaiveBayes
    from nearkin.learn.hierarchy import Hierarchy as Hierarchy
    from nearkin.learn.hierarchy import HierarchyModel as HierarchyModel
    from nearkin.learn.kmeans import KMeans as KMeans
    from nearkin.learn.kmeans_model import KMeansModel as KMeansModel
    from nearkin.learn.knn import KNN as KNN
    from nearkin.learn.knn_model import KNNModel as KNNModel
    from nearkin.learn.posterior import posterior as posterior
    from nearkin.learn.recommend.recommender import Recommender as Recommender
    from nearkin.learn.som import SOM as SOM
    from nearkin.learn.som import SOMModel as SOMModel
    from nearkin.learn.spell.speller import Speller as Speller
    from nearkin.learn.svm import SVM as SVM
    from nearkin.search.building import build_index as build_index
    from nearkin.search.index import Index as Index
    from nearkin.search.metrics import Minkowski as Minkowski
    from nearkin.search.network import network as network
    from nearkin.search.pairwise import pairwise as pairwise
    from nearkin.search.results import Matches as Matches
    from nearkin.search.results import Neighbours as Neighbours
    from nearkin.store.file import load as load
    from nearkin.store.file import save as save

__version__ = "0.2.0"

_EXPORTS = {
    "apps.report": ("write_report",),
    "apps.report.progress": ("plot_progress",),
    "data": ("threads",),
    "errors": ("InputError",),
    "evaluation.costs": ("column_costs",),
    "evaluation.evaluate": ("evaluate",),
    "evaluation.ranking": ("evaluate_ranking",),
    "evaluation.result": ("Evaluation",),
    "features.derived": ("Entropy",),
    "features.embedding": ("Embed",),
    "features.images": ("Pictures",),
    "io": ("read",),
    "io.scans.opening": ("scan",),
    "learn.auto": ("Auto",),
    "learn.bayes": ("NaiveBayes",),
    "learn.posterior": ("posterior",),
    "learn.hierarchy": ("Hierarchy", "HierarchyModel"),
    "learn.kmeans": ("KMeans",),
    "learn.kmeans_model": ("KMeansModel",),
    "learn.knn": ("KNN",),
    "learn.knn_model": ("KNNModel",),
    "learn.som": ("SOM", "SOMModel"),
    "learn.recommend.recommender": ("Recommender",),
    "learn.spell.speller": ("Speller",),
    "learn.svm": ("SVM",),
    "search.building": ("build_index",),
    "search.index": ("Index",),
    "search.metrics": ("Minkowski",),
    "search.network": ("network",),
    "search.pairwise": ("pairwise",),
    "search.results": ("Matches", "Neighbours"),
    "store.file": ("load", "save"),
}
_HOMES = {name: module for module, names in _EXPORTS.items() for name in names}

if not TYPE_CHECKING:
    __all__ = sorted(_HOMES)

    def __getattr__(name: str) -> Any:
        if name == "online":
            return import_module("nearkin.online")
        if name not in _HOMES:
            raise AttributeError(f"module 'nearkin' has no attribute {name!r}")
        globals()[name] = getattr(import_module(f"nearkin.{_HOMES[name]}"), name)
        return globals()[name]

    def __dir__() -> list[str]:
        return [*__all__, "online", "__version__"]
