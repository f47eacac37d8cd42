"""Train a shapelet model, and score its recipe on held-out groups."""

from dataclasses import replace

import numpy as np

from boltear.errors import BoltearError
from boltear.learning.splits import merged_groups
from boltear.methods.shapelet import Options, fitting, held_out
from boltear.methods.shapelet.change_report import baseline_report
from boltear.methods.shapelet.classifier import CHANGED, UNSURE, Assessment
from boltear.methods.shapelet.overlaps import shared_samples
from boltear.methods.shapelet.records import Layout
from boltear.methods.shapelet.report import Training, training_report
from boltear.model_file import Model
from boltear.progress import Progress
from boltear.recordings import Dataset
from boltear.report import Report


def train(dataset: Dataset, options: Options, progress: Progress) -> tuple[Model, Report]:
    _check_labels(dataset)
    fitting.check_options(options)
    recipe, seed, examples = options.recipe, options.seed, dataset.examples
    layout, records = Layout.learn([example.recording for example in examples], progress)
    labels, shared = [example.label for example in examples], shared_samples(records)
    groups = merged_groups([example.group for example in examples], shared)
    classes = np.array(list(map(dataset.labels.index, labels)))

    if len(dataset.labels) == 1:
        if options.compare or options.candidates or options.time_budget_s:
            progress.note("With one label there is no search, and no classifier to compare.")
        progress.step("Learning the state")
        fit = fitting.fit_classifier(layout, records, dataset.labels, classes, groups, shared, None, options)
        return fit.classifier.to_model(), baseline_report(fit, dataset, shared)

    whole = fitting.selector_for(records, classes, recipe)
    folds = [replace(whole, training=t) for t in held_out.training_sets(labels, groups, seed)]
    blind = held_out.paper_training_sets(classes, seed) if recipe == "paper" and not shared else []
    random_split = [replace(whole, training=t) for t in blind]
    choice = fitting.choose_features(records, whole, options, [*folds, *random_split], progress)
    fit = fitting.fit_classifier(layout, records, dataset.labels, classes, groups, shared, choice, options)

    progress.step("Scoring on held-out groups")
    outcome = held_out.score(choice.tables, folds, seed, compare=options.compare)
    shares = outcome.shares if outcome else np.full((len(records), len(dataset.labels)), np.nan)
    training = Training(
        Assessment(fit.classifier, dataset, records, shares),
        fit,
        outcome,
        held_out.score(choice.tables, random_split, seed, compare=options.compare),
        choice.kinds,
        fitting.lengths_tell(records, classes),
        shared,
    )
    return fit.classifier.to_model(), training_report(training)


def _check_labels(dataset: Dataset) -> None:
    if not dataset.labels:
        raise BoltearError(f"{dataset.root}: holds no labelled records. File them as DATA/LABEL/FILE.")
    if (verdict := CHANGED if len(dataset.labels) == 1 else UNSURE) in dataset.labels:
        raise BoltearError(
            f"{dataset.root / verdict}: {verdict} is a verdict, not a state. Rename the folder."
        )
