"""The features that any rattle shares, as weights on the cues of `boltear_core.cues`."""

from boltear_core import impacts, resonances, response, ringing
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
    "ringing": _middle(ringing.RINGING),
    "any_ringing": _middle(ringing.RINGING) | _middle(ringing.BRIEF_RINGING),
    "strongest_ringing": _strongest(ringing.BRIEF_RINGING),
    "ringing_to_lines": _middle(ringing.RINGING) | _middle(resonances.LINES, -1),
    "damping": _middle(ringing.BRIEF_RINGING) | _middle(ringing.RINGING) | _middle(ringing.LONG_RINGING, -2),
    "long_ringing": _middle(ringing.LONG_RINGING),
    "peaks": {resonances.PEAKS: 1},
    "swing": {impacts.SWING: 1},
    "following": _ratio(response.FOLLOWING, response.FOLLOWING + 1),
    "line_rises": _ratio(response.LINE_RISES, response.LINE_RISES + 1),
    "surge": {response.SURGE: 1},
    "stir": {response.STIR: 1},
    "peaks_to_troughs": _ratio(resonances.PEAKS, resonances.TROUGHS),
    "even_spacing": _ratio(resonances.SPACING, resonances.LOWER_SIZE),
    "sharp_rises": _ratio(impacts.RISES, impacts.FALLS),
    "slow_falls": _ratio(impacts.SLOW_RISES, impacts.SLOW_FALLS),
    "beat": _ratio(impacts.BEAT, impacts.SWING),
    "unrest": {impacts.UNREST: 1},
    "sparseness": _ratio(impacts.SLOW_FALLS, impacts.EVEN_FALLS),
    "match": {resonances.MATCH: 1},
    "match_to_peaks": {resonances.MATCH: 2, resonances.PEAKS: -1},
    "match_dismissed": {resonances.DISMISSED: 2, resonances.PEAKS: -1},
}

# A name alone is the lasting mean, over 0.8 s. With `_brief` it is the mean over 0.2 s.
CUE_TERMS = {f"{name}_brief": terms for name, terms in _MEASURES.items()} | {
    name: {cue + TOTALS: weight for cue, weight in terms.items()} for name, terms in _MEASURES.items()
}
CUE_FEATURES = tuple(CUE_TERMS)
MATCH_FEATURES = tuple(name for name in CUE_FEATURES if name.startswith("match"))
