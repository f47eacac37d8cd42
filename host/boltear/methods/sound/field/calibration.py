"""Set the thresholds from the evidence in harmless sound that the trees have not heard.

Evidence is a share of the votes. Mining pulls an even vote towards even odds, so the scale is much the same
in every forest, and a few fixed shares can stand for what a short recording cannot show.
"""

from collections.abc import Mapping

import numpy as np
from scipy.signal import find_peaks

from boltear.methods.sound.clips import Clip
from boltear.methods.sound.field.alarm import BRIEF, LASTING, rule_at
from boltear.methods.sound.field.rows import ROW_S
from boltear.sound.model import NARROW, SQUEEZED, EventRule

_AIM_PER_HOUR = 0.9  # of the folds' forests. The finished one has heard half as much again, and errs less
_BRIEF_PART = 0.3  # of the false events, with staged rattles
_APART_S = 3
_LOWEST_IF_ASKED = 0.3
# A short recording says little of the sounds that a node will meet, and a forest that has heard less is
# fooled more. These are the lowest thresholds, by hours learnt from, at which other sites' sound gave
# under one false event an hour.
_HOURS = 0.1, 0.25, 2.4
_LOWEST = {BRIEF: (0.7, 0.66, 0.66), LASTING: (0.67, 0.64, 0.62)}
_FAINT_PARTS = 0.86, 0.86, 0.785  # of that threshold. Any lower, and unheard machines raise alarms
# Fewer bands tell less, and a codec at a low bit rate leaves lines of its own in harmless sound.
_LEAN_MARGINS = {NARROW: 0.04, SQUEEZED: 0.1}


def calibrate(
    site: Mapping[Clip, np.ndarray], staged: bool, per_hour: float | None, lean: str = ""
) -> EventRule:
    """`site` holds the evidence in each harmless sound. With `per_hour`, it alone decides."""
    hours = sum(clip.seconds for clip in site) / 3600

    def by_hours(values: tuple[float, ...]) -> float:
        return float(np.interp(np.log(hours), np.log(_HOURS), values))

    def threshold(kind: int, part: float) -> float:
        if per_hour:
            peaks = [each[kind][_peaks(each[kind])] for each in site.values()]
            return max(_passed(np.concatenate(peaks), part * per_hour * hours), _LOWEST_IF_ASKED)
        # Each group counts once, as the finished forest learns a sound that keeps coming. For the same
        # reason the very worst is let through, unless no false event at all is wanted.
        worst = {clip.group: 0.0 for clip in site}
        for clip, each in site.items():
            worst[clip.group] = max(worst[clip.group], each[kind].max(initial=0))
        allowed = max(part * _AIM_PER_HOUR * hours, 1) if per_hour is None else 0
        return max(_passed(np.array(list(worst.values())), allowed), by_hours(_LOWEST[kind]))

    margin = _LEAN_MARGINS.get(lean, 0)
    brief = threshold(BRIEF, _BRIEF_PART) + margin if staged else None
    return rule_at(brief, threshold(LASTING, 1 - _BRIEF_PART * staged) + margin, by_hours(_FAINT_PARTS))


def _peaks(evidence: np.ndarray) -> np.ndarray:
    return find_peaks(np.r_[0, evidence, 0], distance=_APART_S / ROW_S)[0] - 1


def _passed(peaks: np.ndarray, times: float) -> float:
    """The level that at most this many of the peaks pass."""
    return float(np.sort(peaks)[::-1][int(times)]) if int(times) < len(peaks) else 0
