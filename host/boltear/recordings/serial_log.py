"""Lines from a serial monitor, as in `09:05:58.030 -> ax:0.29 ay:0.17`, rewritten as rows of a table."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from boltear.recordings.stamps import DATE, ZONE
from boltear.recordings.text import NO_SEPARATOR, separator_of

_STAMP = re.compile(
    rf"^\[?((?:{DATE}[ T])?\d+:\d\d?:\d\d?(?:[.,:]\d+)?)"
    rf"(?:(\] *|[ \t]+-?> *|: +)| +(?![ ,;\t|]|(?:{ZONE})(?![\w:=])))",
    re.MULTILINE,
)
_NUMBER = r"([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|nan|ovf)"
_PAIR = re.compile(rf"(?<![\w:./^-])([^\W\d][\w .()\[\]/^°-]{{0,40}}?)\"? *[:=][ \t]*{_NUMBER}(?![\d:.])")


@dataclass(frozen=True)
class Dialect:
    separator: str
    stamped: bool = False  # the monitor put a time before each line
    names: tuple[str, ...] = ()  # where each line names its values
    pairs: re.Pattern[str] | None = None

    def plain(self, text: str) -> str:
        if self.stamped:
            text = _STAMP.sub(rf'"\1"{self.separator}', text)
        if self.pairs:
            text = self.pairs.sub(lambda line: line[1] + self.separator.join(line.groups()[1:]), text)
        return text


def dialect_of(lines: Sequence[str]) -> Dialect:
    stamps = [_STAMP.match(line) for line in lines]
    stamped = 2 * sum(map(bool, stamps)) > len(lines)
    if stamped:
        lines = [line[stamp.end() :] for line, stamp in zip(lines, stamps, strict=True) if stamp]
    for line in lines[:3]:
        pieces = _PAIR.split(line.strip())  # text, name, number, text and so on
        names = tuple(name.strip() for name in pieces[1::3])
        if names and not any(re.search(r"(?<![\w^])\d", text) for text in pieces[::3]):
            between = re.split(r"\0", _PAIR.sub(lambda pair: pair[0][: -len(pair[2])] + "\0", line.strip()))
            form = rf"[ \t]*{_NUMBER}[ \t]*".join(r"[ \t]+".join(map(re.escape, t.split())) for t in between)
            pairs = re.compile(rf'^((?:"[^"\n]*"{NO_SEPARATOR})?)[ \t]*{form}[ \t]*$', re.MULTILINE)
            if 2 * sum(bool(pairs.match(other)) for other in lines) > len(lines):
                return Dialect(NO_SEPARATOR, stamped, ("",) * stamped + names, pairs)
    separator = separator_of(lines)
    if separator in (" ", NO_SEPARATOR) and stamped and not any(stamp and stamp[2] for stamp in stamps):
        return Dialect(" ")  # the date and the time are columns like the others
    return Dialect(separator, stamped)
