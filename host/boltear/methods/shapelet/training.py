"""Train a shapelet model, and score its recipe on held-out groups."""

import math
from dataclasses import replace

import numpy as np

from boltear.errors import BoltearError
from boltear.methods.labels import check_trainable
from boltear.methods.shapelet import Options, held_out, spectrum, voting
from boltear.methods.shapelet.candidates import Candidates, Sampler, cut
from boltear.methods.shapelet.classifier import Assessment, Classifier
from boltear.methods.shapelet.records import Layout, Records
from boltear.methods.shapelet.report import Training, training_report
from boltear.methods.shapelet.search import search
from boltear.methods.shapelet.selection import MIN_GAIN, Kind, Selector, Table
from boltear.methods.shapelet.shapelets import Shapelet
from boltear.model_file import Model
from boltear.progress import Progress
from boltear.recordings import Dataset
from boltear.report import Report

_TELLING_LENGTH_RATIO = 1.25


def train(dataset: Dataset, options: Options, progress: Progress) -> tuple[Model, Report]:
    check_trainable(dataset)
    _check(options)
    recipe, seed, examples = options.recipe, options.seed, dataset.examples
    layout, records = Layout.learn([example.recording for example in examples], progress)
    labels, groups = [example.label for example in examples], [example.group for example in examples]
    classes = np.array(list(map(dataset.labels.index, labels)))

    # A longer record has more windows, and so closer matches. Occurrences and spectra do not change with it.
    lengths_tell = _lengths_tell(records, classes)
    kinds = (Kind.OCCURRENCE, Kind.SPECTRUM) if lengths_tell else tuple(Kind)
    whole = Selector(recipe, classes, np.ones(len(records), bool), kinds)
    folds = [
        replace(whole, training=t) for t in held_out.training_sets(labels, groups, records.digests, seed)
    ]
    random_split = [
        replace(whole, training=t) for t in held_out.paper_training_sets(classes, seed) if recipe == "paper"
    ]

    sampler = Sampler(records, recipe, seed)
    found = search(
        sampler,
        [whole, *folds, *random_split],
        count=options.candidates,
        budget_s=options.time_budget_s,
        progress=progress,
    )
    progress.step("Fitting the model")
    finest = spectrum.finest_division(sampler.longest) if recipe == "field" else 0
    bands = spectrum.features(records, finest).T if finest else np.empty((0, len(records)))
    tables = {selector: Table(kept, bands, found.drawn) for selector, kept in found.shortlists.items()}
    table = tables[whole]
    rows = whole.choose(table)
    if not len(rows):
        raise BoltearError(
            f"{dataset.root}: none of {found.drawn:,} candidates reaches an information gain of {MIN_GAIN}. "
            "Search longer with --candidates, or use --recipe field."
        )
    voter, influence = voting.fit(
        table.values(rows).T, classes, len(dataset.labels), recipe, seed, voting.TREES
    )
    used = _best_first(table.candidates_behind(rows), table.candidates, whole)
    chosen = _cut_out(table.candidates[used], records, whole)
    columns = _renumbered(rows, used, table)
    classifier = Classifier(
        recipe, dataset.labels, layout, chosen, finest, columns, voter, found.drawn, records.digests
    )

    progress.step("Scoring on held-out groups")
    outcome = held_out.score(tables, folds, seed, compare=options.compare)
    shares = outcome.shares if outcome else np.full((len(records), len(dataset.labels)), np.nan)
    training = Training(
        Assessment(classifier, dataset, records, shares),
        outcome,
        held_out.score(tables, random_split, seed, compare=options.compare),
        table.kinds()[rows],
        influence,
        lengths_tell,
    )
    return classifier.to_model(), training_report(training)


def _check(options: Options) -> None:
    if options.candidates is not None and options.candidates < 1:
        raise BoltearError(f"--candidates is {options.candidates}. Give 1 or more.")
    if options.time_budget_s is not None and not 0 < options.time_budget_s < math.inf:
        raise BoltearError(f"--time-budget is {options.time_budget_s:g}. Give a number of seconds above 0.")


def _lengths_tell(records: Records, classes: np.ndarray) -> bool:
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
