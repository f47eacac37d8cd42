"""The shapelet method as scikit-learn estimators, on arrays in aeon's shapes."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.utils import Tags, assert_all_finite, check_consistent_length, check_random_state, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from boltear.learning.collection import as_value_error, cases_of, declare_cases
from boltear.learning.splits import merged_groups
from boltear.methods import Recipe, Verdict
from boltear.methods.shapelet import Options, fitting
from boltear.methods.shapelet.overlaps import shared_samples
from boltear.methods.shapelet.records import Layout, Records, without_units
from boltear.model_file import Model
from boltear.recordings.channels import numbered


class _OnRecords(BaseEstimator):
    """Brings arrays to the records and options that the commands use."""

    recipe: Recipe
    candidates: int | None
    time_budget_s: float | None
    rate_hz: float | None
    random_state: Any

    def __sklearn_tags__(self) -> Tags:
        tags = declare_cases(super().__sklearn_tags__())
        tags.target_tags.required = True
        tags.non_deterministic = self.time_budget_s is not None
        return tags

    def _options(self, false_alarm_rate: float | None = None) -> Options:
        seed = self.random_state
        seed = seed if isinstance(seed, Integral) else check_random_state(seed).randint(2**31)
        options = Options(
            self.recipe,
            int(seed),
            False,
            self.candidates,
            self.time_budget_s,
            false_alarm_rate=false_alarm_rate,
        )
        if self.recipe not in ("field", "paper"):
            raise ValueError(f"There is no recipe {self.recipe!r}. Choose field or paper.")
        if self.rate_hz is not None and not 0 < self.rate_hz < np.inf:
            raise ValueError(f"rate_hz is {self.rate_hz}. Give a number above 0, or None.")
        with as_value_error():
            fitting.check_options(options)
        return options

    def _training_records(self, X: Any, y: Any) -> tuple[Records, np.ndarray]:
        """The records, and each one's place in `classes_`."""
        cases = cases_of(self, X, reset=True)
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        y = column_or_1d(y, warn=True)
        assert_all_finite(y, input_name="y")
        check_consistent_length(cases, y)
        check_classification_targets(y)
        self.classes_, classes = np.unique(y, return_inverse=True)
        layout = Layout(numbered(len(cases[0])), self.rate_hz and float(self.rate_hz), unnamed=len(cases[0]))
        self._layout, records = layout.narrowed(Records.of(without_units(case.T) for case in cases))
        self._fewest = min(self._layout.min_samples, int(records.lengths.min()))
        return records, classes

    def _records(self, X: Any) -> Records:
        check_is_fitted(self)
        cases, used = cases_of(self, X, reset=False), [int(name) - 1 for name in self._layout.channels]
        if (shortest := min(case.shape[1] for case in cases)) < self._fewest:
            raise ValueError(f"X has a case of {shortest} time points, and this needs {self._fewest}.")
        return Records.of(without_units(case[used].T) for case in cases)


class ShapeletTransform(TransformerMixin, _OnRecords):
    """The features that `train --method shapelet` chooses, as a scikit-learn transformer.

    X is (cases, channels, time points), (cases, time points), or a list of (channels, time points) arrays of
    any lengths. The result is (cases, features), and `get_feature_names_out` says what each column measures.
    After `fit`, `shapelets_` holds the shapelets, best first. `rate_hz` only puts frequencies into hertz.
    """

    def __init__(
        self,
        recipe: Recipe = "field",
        *,
        candidates: int | None = None,
        time_budget_s: float | None = None,
        rate_hz: float | None = None,
        random_state: Any = 0,
    ) -> None:
        self.recipe = recipe
        self.candidates = candidates
        self.time_budget_s = time_budget_s
        self.rate_hz = rate_hz
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        self.fit_transform(X, y)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> np.ndarray:
        """The search has measured every training case already, so this costs no more than `fit`."""
        options = self._options()
        records, classes = self._training_records(X, y)
        if len(self.classes_) < 2:
            raise ValueError("y has 1 class, and shapelets are chosen for telling two or more apart.")
        choice = fitting.choose_features(
            records, fitting.selector_for(records, classes, self.recipe), options
        )
        self._features, self.shapelets_ = choice.features, list(choice.features.shapelets)
        return choice.values.astype(np.float64, order="C")

    def transform(self, X: Any) -> np.ndarray:
        records = self._records(X)
        return self._features.of(records).astype(np.float64, order="C")

    def get_feature_names_out(self, input_features: Sequence[str] | None = None) -> np.ndarray:
        check_is_fitted(self)
        return np.array(self._features.names(self._layout), object)


class ShapeletClassifier(ClassifierMixin, _OnRecords):
    """The model that `train --method shapelet` makes, as a scikit-learn classifier.

    X is as for `ShapeletTransform`. `predict` always names the likeliest of `classes_`, as scikit-learn
    requires. `verdicts` answers as `classify` does: "unsure" for a case unlike every class, or "changed" if
    there is one class. `to_model` gives a model that the commands can use.
    """

    def __init__(
        self,
        recipe: Recipe = "field",
        *,
        candidates: int | None = None,
        time_budget_s: float | None = None,
        false_alarm_rate: float | None = None,
        rate_hz: float | None = None,
        random_state: Any = 0,
    ) -> None:
        self.recipe = recipe
        self.candidates = candidates
        self.time_budget_s = time_budget_s
        self.false_alarm_rate = false_alarm_rate
        self.rate_hz = rate_hz
        self.random_state = random_state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True  # on a table's rows, which have no shape but offset and gain
        return tags

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """`groups` are the cases' days or specimens, which are held out whole to set the limits."""
        options = self._options(self.false_alarm_rate)
        records, classes = self._training_records(X, y)
        groups = np.arange(len(records)) if groups is None else column_or_1d(groups)
        check_consistent_length(classes, groups)
        labels, shared, choice = tuple(map(str, self.classes_)), shared_samples(records), None
        if len(labels) > 1:
            choice = fitting.choose_features(
                records, fitting.selector_for(records, classes, self.recipe), options
            )
        groups = merged_groups(list(map(str, groups)), shared)
        if len(records) == 1:
            raise ValueError("X has 1 sample, and a class needs several to show how it varies.")
        with as_value_error():
            fit = fitting.fit_classifier(
                self._layout, records, labels, classes, groups, shared, choice, options
            )
        self._classifier = fit.classifier
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """Each class's share of the vote. It is not a calibrated probability."""
        records = self._records(X)
        return self._classifier.shares(records)

    def predict(self, X: Any) -> np.ndarray:
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    def verdicts(self, X: Any) -> list[Verdict]:
        records = self._records(X)
        return self._classifier.verdicts(records)

    def to_model(self) -> Model:
        check_is_fitted(self)
        return self._classifier.to_model()
