"""A finding that a person has judged, as training takes it."""

from dataclasses import dataclass

import numpy as np

from boltear.findings.grouping import Judgement


@dataclass(frozen=True, eq=False)
class MarkedFinding:
    id: int
    verdict: Judgement  # all but "harmless" are true rattles
    label: str  # the target of the model that heard it
    model: str  # the digest of the model that heard it last
    clips: tuple[np.ndarray, ...]  # float32 at 20 kHz, about 1.5 s each, oldest first; there may be none
    note: str = ""
