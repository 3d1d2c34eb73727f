"""Guessers that learn one answer at a time, and the chooser."""

from nearkin.online.bayes import NaiveBayes
from nearkin.online.chooser import Chooser, Guess, Standing
from nearkin.online.clusters import ClusterMean
from nearkin.online.counting import BestGuess, Mean, Mode
from nearkin.online.guesser import Guesser
from nearkin.online.knn import KNN
from nearkin.online.progress import Progress, evaluate

__all__ = [
    "KNN",
    "BestGuess",
    "Chooser",
    "ClusterMean",
    "Guess",
    "Guesser",
    "Mean",
    "Mode",
    "NaiveBayes",
    "Progress",
    "Standing",
    "evaluate",
]
