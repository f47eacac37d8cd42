"""Check that a dataset has the labels that a job needs."""

from collections.abc import Sequence

from boltear.errors import BoltearError, listed
from boltear.recordings import Dataset


def check_trainable(dataset: Dataset) -> None:
    if len(dataset.labels) < 2:
        raise BoltearError(
            f"{dataset.root}: has only the label {listed(dataset.labels)}, and training needs two or more. "
            "Give each level or state a folder of its own, directly inside this one."
        )


def check_known(dataset: Dataset, labels: Sequence[str]) -> None:
    """A model can be scored only on its own labels."""
    if unknown := [label for label in dataset.labels if label not in labels]:
        raise BoltearError(
            f"{dataset.root}: the model has no label {listed(unknown)}. It knows {listed(labels)}. "
            "Rename those folders, train with them, or use `boltear classify`."
        )
