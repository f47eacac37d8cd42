"""From labelled records to features and to a classifier: what the commands and the estimators share."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from boltear.errors import BoltearError
from boltear.methods import Recipe
from boltear.methods.shapelet import Options, spectrum, voting
from boltear.methods.shapelet.calibration import Calibration, calibrate
from boltear.methods.shapelet.candidates import Candidates, Sampler, cut
from boltear.methods.shapelet.classifier import Classifier
from boltear.methods.shapelet.features import Features
from boltear.methods.shapelet.records import Layout, Records
from boltear.methods.shapelet.search import search
from boltear.methods.shapelet.selection import MIN_GAIN, Kind, Selector, Table
from boltear.methods.shapelet.shapelets import Shapelet
from boltear.progress import SILENT, Progress

_TELLING_LENGTH_RATIO = 1.25


@dataclass(frozen=True, eq=False)
class Choice:
    """What a search found."""

    features: Features
    values: np.ndarray  # of those features, as (records, features)
    kinds: np.ndarray  # of each
    candidates: int  # how many were drawn
    tables: dict[Selector, Table]  # what each fold may choose from


@dataclass(frozen=True, eq=False)
class Fit:
    classifier: Classifier
    influence: np.ndarray  # each feature's share of the vote's decisions
    calibrations: Sequence[Calibration]  # by label


def check_options(options: Options) -> None:
    if options.candidates is not None and options.candidates < 1:
        raise BoltearError(f"--candidates is {options.candidates}. Give 1 or more.")
    if options.time_budget_s is not None and not 0 < options.time_budget_s < math.inf:
        raise BoltearError(f"--time-budget is {options.time_budget_s:g}. Give a number of seconds above 0.")
    if options.false_alarm_rate is not None and not 0 < options.false_alarm_rate <= 0.5:
        raise BoltearError(
            f"--false-alarm-rate is {options.false_alarm_rate:g}. Give a share above 0 and up to 0.5, "
            "such as 0.01 for one record in a hundred."
        )


def selector_for(records: Records, classes: np.ndarray, recipe: Recipe) -> Selector:
    # A longer record has more windows, and so closer matches. Occurrences and spectra do not change with it.
    kinds = (Kind.OCCURRENCE, Kind.SPECTRUM) if lengths_tell(records, classes) else tuple(Kind)
    return Selector(recipe, classes, np.ones(len(records), bool), kinds)


def choose_features(
    records: Records,
    whole: Selector,
    options: Options,
    folds: Sequence[Selector] = (),
    progress: Progress = SILENT,
) -> Choice:
    """One search serves `whole` and the `folds`, and the folds have no say in what `whole` chooses."""
    sampler = Sampler(records, options.recipe, options.seed)
    found = search(
        sampler, [whole, *folds], count=options.candidates, budget_s=options.time_budget_s, progress=progress
    )
    progress.step("Fitting the model")
    finest = spectrum.finest_division(sampler.longest) if options.recipe == "field" else 0
    bands = spectrum.features(records, finest).T if finest else np.empty((0, len(records)))
    tables = {selector: Table(kept, bands, found.drawn) for selector, kept in found.shortlists.items()}
    table = tables[whole]
    rows = whole.choose(table)
    if not len(rows):
        raise BoltearError(
            f"None of {found.drawn:,} candidates reaches an information gain of {MIN_GAIN}. "
            "Search longer with --candidates, or use --recipe field."
        )
    used = _best_first(table.candidates_behind(rows), table.candidates, whole)
    features = Features(
        _cut_out(table.candidates[used], records, whole), finest, _renumbered(rows, used, table)
    )
    return Choice(features, table.values(rows).T, table.kinds()[rows], found.drawn, tables)


def fit_classifier(
    layout: Layout,
    records: Records,
    labels: tuple[str, ...],
    classes: np.ndarray,
    groups: Sequence[str],
    shared: Sequence[tuple[int, int]],
    choice: Choice | None,
    options: Options,
) -> Fit:
    """With one label there is no `choice` and no vote. Each pair in `shared` shares samples."""
    familiarity, calibrations = calibrate(records, classes, groups, shared, options.false_alarm_rate)
    features, voter, influence, drawn = Features(), None, np.empty(0), 0
    if choice:
        features, drawn = choice.features, choice.candidates
        voter, influence = voting.fit(
            choice.values, classes, len(labels), options.recipe, options.seed, voting.TREES
        )
    classifier = Classifier(
        options.recipe, labels, layout, features, voter, familiarity, drawn, records.digests
    )
    return Fit(classifier, influence, calibrations)


def lengths_tell(records: Records, classes: np.ndarray) -> bool:
    """Whether one class's records are clearly longer than another's, beyond the scatter within each."""
    quartiles = np.array([np.percentile(records.lengths[classes == c], [25, 75]) for c in np.unique(classes)])
    return bool(quartiles[:, 0].max() > _TELLING_LENGTH_RATIO * quartiles[:, 1].min())


def _best_first(used: np.ndarray, candidates: Candidates, selector: Selector) -> np.ndarray:
    """Candidates by falling gain. Those that overlap a better one go last."""
    distinct = used[selector.ranked(candidates[used], len(used))]
    return np.concatenate([distinct, np.setdiff1d(used, distinct)])


def _cut_out(candidates: Candidates, records: Records, selector: Selector) -> list[Shapelet]:
    return [
        Shapelet(
            cut(records.channels[place["channel"]], place),
            int(place["channel"]),
            int(place["dilation"]),
            int(selector.classes[place["record"]]),
            float(place["radius"]),
            float(gain),
            float(split),
        )
        for place, gain, split in zip(candidates.places, *selector.gains(candidates), strict=True)
    ]


def _renumbered(rows: np.ndarray, used: np.ndarray, table: Table) -> np.ndarray:
    """Where `rows` of the table are once it holds only the `used` candidates, in that order."""
    count = len(table.candidates)
    remaining = np.concatenate([used, count + used, 2 * count + np.arange(len(table.spectrum))])
    number = np.zeros(2 * count + len(table.spectrum), np.int64)
    number[remaining] = np.arange(len(remaining))
    return number[rows]
