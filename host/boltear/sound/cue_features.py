"""The features that any rattle shares, as weights on the cues of `boltear_core.cues`."""

from boltear_core import impacts, resonances
from boltear_core.cues import TOTALS

Terms = dict[int, int]


def _ratio(total: int, other: int) -> Terms:
    return {total: 1, other: -1}


def _middle(total: int, weight: int = 1) -> Terms:
    """The three middle bands by size: a body rings in most bands, and an insect or a whine in few."""
    return dict.fromkeys(range(total + 2, total + 5), weight)


def _strongest(total: int) -> Terms:
    return dict.fromkeys(range(total + 5, total + 7), 1)


_MEASURES: dict[str, Terms] = {
    "lines": _middle(resonances.LINES),
    "new_lines": _middle(resonances.NEW_LINES),
    "strongest_new_lines": _strongest(resonances.NEW_LINES),
    "ringing": _middle(resonances.RINGING),
    "any_ringing": _middle(resonances.RINGING) | _middle(resonances.BRIEF_RINGING),
    "strongest_ringing": _strongest(resonances.BRIEF_RINGING),
    "ringing_to_lines": _middle(resonances.RINGING) | _middle(resonances.LINES, -1),
    "peaks_to_troughs": _ratio(resonances.PEAKS, resonances.TROUGHS),
    "flutter": _ratio(resonances.LINE_FLUTTER, resonances.LINE_SIZE),
    "even_spacing": _ratio(resonances.SPACING, resonances.LOWER_SIZE),
    "sharp_rises": _ratio(impacts.RISES, impacts.FALLS),
    "slow_falls": _ratio(impacts.SLOW_RISES, impacts.SLOW_FALLS),
    "beat": _ratio(impacts.BEAT, impacts.SWING),
    "jumps": {impacts.JUMPS: 1},
    "treble_jumps": {impacts.TREBLE_JUMPS: 1},
    "low_excess": {impacts.LOW_EXCESS: 1},
    "high_excess": {impacts.HIGH_EXCESS: 1},
    "together": _ratio(impacts.TOGETHER, impacts.APART),
    "match": {resonances.MATCH: 1},
    "match_to_peaks": {resonances.MATCH: 2, resonances.PEAKS: -1},
}

# A name alone is the lasting mean, over 0.8 s. With `_brief` it is the mean over 0.2 s.
CUE_TERMS = {f"{name}_brief": terms for name, terms in _MEASURES.items()} | {
    name: {cue + TOTALS: weight for cue, weight in terms.items()} for name, terms in _MEASURES.items()
}
CUE_FEATURES = tuple(CUE_TERMS)
MATCH_FEATURES = tuple(name for name in CUE_FEATURES if name.startswith("match"))
