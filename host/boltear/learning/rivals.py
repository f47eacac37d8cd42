"""The classifiers that `--compare` scores beside a forest."""

import warnings
from typing import Any

import numpy as np

from boltear.errors import BoltearError, import_extra


def rival_classifiers(seed: int) -> tuple[dict[str, Any], list[str]]:
    """Each by its name, and a sentence for any that is not installed."""
    from sklearn.naive_bayes import GaussianNB
    from sklearn.neighbors import KNeighborsClassifier
    from sklearn.neural_network import MLPClassifier
    from sklearn.svm import SVC

    seed %= 2**31
    rivals = {
        "naive Bayes": GaussianNB(),
        "KNN": KNeighborsClassifier(),
        "SVM": SVC(C=10),
        "neural network": MLPClassifier(64, learning_rate_init=0.005, max_iter=150, random_state=seed),
    }
    try:
        xgboost = import_extra("xgboost", "compare")
    except BoltearError as error:
        return rivals, [f"XGBoost is left out of the comparison: {error}"]
    return rivals | {"XGBoost": xgboost.XGBClassifier(n_jobs=1, random_state=seed)}, []


def rival_calls(rival: Any, rows: np.ndarray, classes: np.ndarray, unheard: np.ndarray) -> np.ndarray:
    """The class of each of `unheard`, from a rival fitted on the standardised `rows`."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    present, numbers = np.unique(classes, return_inverse=True)  # XGBoost allows no gaps
    if len(present) == 1:
        return np.full(len(unheard), present[0])
    if hasattr(rival, "n_neighbors"):  # more neighbours than a class has rows would outvote it
        rival.n_neighbors = min(5, int(np.bincount(numbers).min()))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        return present[make_pipeline(StandardScaler(), rival).fit(rows, numbers).predict(unheard)]
