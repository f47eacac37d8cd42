"""Put torque levels in order, loosest first, from their names."""

import math
import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from boltear.errors import BoltearError, listed
from boltear.progress import SILENT, Progress

_LOOSE, _TIGHT = 0, 4
# The first match counts, so that "partly tight" and "not tight" are not taken for "tight".
_WORDS = [
    (_LOOSE, r"(not|un) ?(tight|torque|fasten|healthy|ok)\w*"),
    (_TIGHT, r"(not|un) ?(loose|damage)\w*"),
    (1, r"(finger|hand)\w*"),
    (2, r"(part|half|semi|slight|mid|medium|moderate|intermediate)\w*"),
    (3, r"snug\w*"),
    (5, r"over ?(tight|torque)\w*"),
    (_LOOSE, r"(loose|slack)\w*|low|bad|faulty|damaged"),
    (_TIGHT, r"(tight|torqued|fastened)\w*|high|good|healthy|intact|ok"),
]
# Beside one of these, a word or a number says how much is wrong: "low-damage" is tighter than "high-damage".
_FAULT = r"damage\w*|loose\w*|slack\w*|fault\w*|defect\w*|wear|loss|lost|severity|risk"
_AMOUNTS = [
    (_TIGHT, r"no|none|zero"),
    (3, r"low|little|light\w*|minor|mild\w*|slight\w*|small"),
    (2, r"mid|medium|moderate\w*"),
    (_LOOSE, r"high\w*|heav\w+|major|severe\w*|large|very"),
]
_NUMBER = re.compile(r"(\d+(?:[.,]\d+)?)[ _-]?(ft[ ._-]?lb|lbf?[ ._-]?ft)?", re.IGNORECASE)
_NM_PER_FT_LB = 1.3558


@dataclass(frozen=True)
class Levels:
    names: tuple[str, ...]
    loosest_first: bool  # False if the names do not say which level is loose


def order_levels(
    ring_s: Mapping[str, float],
    loosest: str | None = None,
    given: Sequence[str] | None = None,
    progress: Progress = SILENT,
) -> Levels:
    """Order the labels that `ring_s` has as keys. What the user says always wins, and a guess is told.

    Where names give no order, neighbours are those that ring for a like time. That cannot tell which end is
    loose: a tight flange rings longer than a loose one, and the paper's tight beam rings shorter.
    """
    labels = sorted(ring_s)
    loosest = loosest and unicodedata.normalize("NFC", loosest)  # as the names of folders are
    if loosest not in (None, *labels):
        raise BoltearError(f"--target {loosest} is not a label. Choose from {listed(labels)}.")
    if given:
        return _as_given([unicodedata.normalize("NFC", name) for name in given], labels, loosest)
    names = _by_words(labels) or _by_numbers(labels)
    ordered = bool(names or loosest)
    if names is None:
        origin_s = ring_s[loosest] if loosest else 0.0
        names = sorted(labels, key=lambda label: abs(ring_s[label] - origin_s))
    elif loosest == names[-1]:
        names.reverse()  # the numbers count turns undone, or the like
    if loosest:
        names.sort(key=lambda label: label != loosest)
    if ordered and not (loosest and len(names) == 2):
        progress.note(
            f"the levels are taken to run {', '.join(names)}, loosest first. "
            "If they do not, give each with --level, loosest first."
        )
    return Levels(tuple(names), ordered)


def _as_given(names: list[str], labels: list[str], loosest: str | None) -> Levels:
    if sorted(names) != labels:
        raise BoltearError(
            f"--level was given {listed(names)}. Give it once for each of {listed(labels)}, loosest first."
        )
    if loosest not in (None, names[0]):
        raise BoltearError(
            f"--target makes {loosest} the loosest level, and --level {names[0]}. Leave one out."
        )
    return Levels(tuple(names), True)


def _by_words(labels: Sequence[str]) -> list[str] | None:
    return _sorted_by(labels, [_word_rank(label) for label in labels])


def _by_numbers(labels: Sequence[str]) -> list[str] | None:
    """By the one number that differs, so that M8-30Nm is 30. A bare "loose" or "tight" goes at its end."""
    numbers = {label: found for label in labels if (found := _numbers(label))}
    if len({len(found) for found in numbers.values()}) != 1:
        return None
    columns = list(zip(*numbers.values(), strict=True))
    varying = [column for column in columns if len(set(column)) > 1] or columns[-1:]
    if len(varying) > 1:
        return None
    # In "2 bolts loose" and "damage-30", more is looser.
    sign = -1 if all(_has(_FAULT, label) for label in numbers) else 1
    values = {label: sign * value for label, value in zip(numbers, varying[0], strict=True)}
    ends: dict[int | None, float] = {_LOOSE: -math.inf, _TIGHT: math.inf}
    return _sorted_by(labels, [values.get(label, ends.get(_word_rank(label))) for label in labels])


def _numbers(label: str) -> list[float]:
    return [
        float(digits.replace(",", ".")) * (_NM_PER_FT_LB if foot_pounds else 1)
        for digits, foot_pounds in _NUMBER.findall(label)
    ]


def _word_rank(label: str) -> int | None:
    ranks = _AMOUNTS + _WORDS if _has(_FAULT, label) else _WORDS
    return next((rank for rank, pattern in ranks if _has(pattern, label)), None)


def _has(pattern: str, label: str) -> bool:
    words = " ".join(re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", label)).lower()
    return re.search(rf"\b({pattern})\b", words) is not None


def _sorted_by(labels: Sequence[str], ranks: Sequence[float | None]) -> list[str] | None:
    """None unless each label has a rank of its own."""
    known = {rank: label for rank, label in zip(ranks, labels, strict=True) if rank is not None}
    return [known[rank] for rank in sorted(known)] if len(known) == len(labels) else None
