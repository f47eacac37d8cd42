"""Learn from the findings that a person has listened to and marked."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from boltear.findings.marked import MarkedFinding
from boltear.methods.sound.clips import Clip
from boltear.report import Report, Section, Table
from boltear.sound.events import find_events
from boltear.sound.model import SoundModel

_HARMLESS = "harmless"


def clips_of(findings: Sequence[MarkedFinding], target: str) -> list[Clip]:
    """A true rattle's are staged rattles. Each finding is a group."""
    return [
        Clip(name, _HARMLESS if finding.verdict == _HARMLESS else target, name, samples, judged=True)
        for finding in findings
        for name in [f"finding {finding.id}"]
        for samples in finding.clips
    ]


def clips_heard(model: SoundModel, finding: MarkedFinding) -> int:
    """Each is played twice over, since a clip holds none of the sound that led up to it."""
    return sum(any(find_events(model, [np.tile(clip, 2)], with_faint=True)) for clip in finding.clips)


def with_comparison(report: Report, model: SoundModel, findings: Sequence[MarkedFinding]) -> Report:
    """The deployed model heard every clip, or its node would not have kept it."""
    heard = {finding: clips_heard(model, finding) for finding in findings if finding.clips}
    false = [count for finding, count in heard.items() if finding.verdict == _HARMLESS]
    true = [count for finding, count in heard.items() if finding.verdict != _HARMLESS]
    kept, left = sum(map(bool, true)), sum(map(bool, false))
    sentence = (
        f"Of the marked findings with clips, which the deployed model all heard, this one hears {kept} of "
        f"{len(true)} true ones and {left} of {len(false)} harmless ones. It has learnt from those clips."
    )
    columns = ["finding", "marked", "deployed model", "clips that it heard", "that this one hears"]
    rows = [[each.id, each.verdict, each.model, len(each.clips), count] for each, count in heard.items()]
    return replace(
        report,
        verdict=[report.verdict[0], sentence, *report.verdict[1:]],
        scores=report.scores | {"true_findings_heard": kept, "harmless_findings_heard": left},
        sections=[Section("Marked findings", [Table(columns, rows)]), *report.sections],
    )
