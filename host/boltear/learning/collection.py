"""Check the X of an estimator on time series, in any of the shapes that aeon takes."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from sklearn.utils import Tags, check_array
from sklearn.utils.validation import validate_data

from boltear.errors import BoltearError


@contextmanager
def as_value_error() -> Iterator[None]:
    """scikit-learn and its users expect bad input to raise ValueError."""
    try:
        yield
    except BoltearError as error:
        raise ValueError(str(error)) from error


def declare_cases(tags: Tags) -> Tags:
    tags.input_tags.three_d_array = True
    return tags


def cases_of(estimator: Any, X: Any, *, reset: bool) -> list[np.ndarray]:
    """Each case as (channels, time points). `reset` is for `fit`; later calls must have as many channels.

    X is (cases, channels, time points), (cases, time points), or a list of cases of any lengths. The second
    is a table to scikit-learn, so an estimator that was fitted on one holds later ones to its width.
    """
    is_list = isinstance(X, list | tuple) or (isinstance(X, np.ndarray) and X.dtype == object and X.ndim == 1)
    if is_list and len(X) and all(isinstance(case, np.ndarray) and case.ndim for case in X):
        cases = [check_array(np.atleast_2d(case), input_name="X") for case in X]
    else:
        checked = check_array(X, allow_nd=True, input_name="X", estimator=estimator)
        if checked.ndim > 3 or not checked.size:
            raise ValueError(f"X has the shape {checked.shape}. Give (cases, channels, time points).")
        cases = list(checked.reshape(len(checked), -1, checked.shape[-1]))
        if checked.ndim == 2 and (reset or getattr(estimator, "_fitted_on_table", False)):
            validate_data(estimator, X, reset=reset, skip_check_array=True)
            estimator._fitted_on_table, estimator.n_channels_ = True, 1
            return cases
    if reset:  # scikit-learn counts the second axis as the features
        estimator._fitted_on_table = False
        estimator.n_features_in_ = estimator.n_channels_ = len(cases[0])
    for number, case in enumerate(cases):
        if len(case) != estimator.n_channels_:
            raise ValueError(
                f"Case {number} of X has {len(case)} channels, but {type(estimator).__name__} is expecting "
                f"{estimator.n_channels_}. Give each case as (channels, time points)."
            )
    return cases
