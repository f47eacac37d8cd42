"""Tell time columns from signals, and get the sample rate from them."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from boltear.errors import BoltearError
from boltear.recordings.channels import name_and_unit

MOST_MISSING_IN_A_ROW = 3
MOST_MISSING_SHARE = 0.05

_SECONDS_IN = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1.0),
    **dict.fromkeys(("ms", "msec", "millis", "millisecond", "milliseconds"), 1e-3),
    **dict.fromkeys(("us", "μs", "\ufffds", "usec", "micros", "microsecond", "microseconds"), 1e-6),
    **dict.fromkeys(("ns", "nsec", "nanos", "nanosecond", "nanoseconds"), 1e-9),
    **dict.fromkeys(("min", "minutes"), 60.0),
}
_TIME_NAMES = {"time", "timestamp", "datetime", "elapsed", "zeit", "tiempo", "tijd", "czas", "время", "时间"}
_MAYBE_TIME_NAMES = {"t", "ts", "temps", "tempo", "tid", "epoch", "utc", "uptime"}
_UNIX_TIME_S = (5e8, 5e9)  # 1985 to 2128
_JUDGED_ROWS = 4096


@dataclass(frozen=True)
class Timing:
    rate_hz: float | None
    positions: np.ndarray | None = None  # where each row falls among even samples, unless it is one of them
    note: str | None = None


def is_time_name(name: str) -> bool:
    """Whether the name alone settles it, as "Time (s)" and "timestamp_ms" do, and "loop_time" does not."""
    words = set(_words(name))
    return bool(words & _TIME_NAMES) and words <= _TIME_NAMES | set(_SECONDS_IN)


def is_clock(name: str, values: np.ndarray) -> bool:
    """Whether a column counts time or rows, by its name or by rising steadily."""
    if is_time_name(name):
        return True
    values = np.asarray(values[:_JUDGED_ROWS], float)
    steps = np.diff(values[np.isfinite(values)])
    if len(steps) < 2 or not (steps > 0).any() or (steps < 0).sum() > min(2, len(steps) // 50):
        return False
    if _suggests_time(name):
        return True
    typical = np.median(steps)
    spread = 0.5 if len(steps) >= 32 else 1e-3  # a short stretch of a slow wave rises too
    if typical > 0:
        return bool(np.mean(abs(steps - typical) <= spread * typical) >= 0.6)
    ticks = steps[steps > 0]  # stamps coarser than the samples
    return len(ticks) >= 8 and bool(np.allclose(ticks, ticks[0], rtol=1e-3, atol=0))


def seconds_per_unit(name: str, times: np.ndarray) -> float | None:
    """None where the column could as well count milliseconds, rows or metres. `name` may be empty."""
    for word in reversed(_words(name)):
        if word in _SECONDS_IN:
            return _SECONDS_IN[word]
    for unit in (1, 1e-3, 1e-6, 1e-9):
        if _UNIX_TIME_S[0] < float(times[0]) * unit < _UNIX_TIME_S[1]:
            return unit
    below_one_a_row = abs(float(times[-1]) - float(times[0])) < 0.999 * (len(times) - 1)
    in_seconds = not name or (_suggests_time(name) and not name_and_unit(name)[1])
    return 1.0 if in_seconds and below_one_a_row and (times[:_JUDGED_ROWS] % 1).any() else None


def timing(path: Path, times: np.ndarray, unit_s: float | None, place: Callable[[int], str]) -> Timing:
    """The even sampling that a time column stands for. `place` names a row."""
    times = np.asarray(times, float) - float(times[0])
    steps = np.diff(times)
    if (steps < 0).any():
        raise BoltearError(
            f"{path}: time goes back at {place(int(np.argmax(steps < 0)) + 1)}. "
            "Sort the rows by time, or split the file there."
        )
    ticks = np.flatnonzero(steps) + 1  # the rows at which the clock has moved
    coarse = len(ticks) < len(steps)
    if len(ticks) < (2 if coarse else 1):
        return Timing(None)
    typical = float(np.median(steps[ticks - 1]))
    gaps = steps > (MOST_MISSING_IN_A_ROW + 1.5) * typical
    if gaps.any():
        row = int(np.argmax(gaps))
        length = f"{steps[row] * unit_s:.6g} s" if unit_s else f"{steps[row] / typical:.0f} steps"
        raise BoltearError(f"{path}: has a gap of {length} before {place(row + 1)}. Split the file there.")
    step, error, positions, note = _coarse(times, ticks) if coarse else _fine(times, typical, place)
    if unit_s is None:
        return Timing(None, positions, note)
    return Timing(_plain_rate(1 / (step * unit_s), 3 * error / len(times)), positions, note)


_Sampling = tuple[float, float, np.ndarray | None, str | None]  # step, error in steps, positions, note


def _fine(times: np.ndarray, typical: float, place: Callable[[int], str]) -> _Sampling:
    step, error = _fit(np.arange(len(times)), times)
    strides = np.maximum(np.rint(np.diff(times) / typical), 1)
    dropped = int(strides.sum()) - len(strides)
    if error > 0.25 and 0 < dropped <= max(MOST_MISSING_SHARE * len(times), 1):
        slots = np.concatenate([[0], strides.cumsum()])
        slot_step, slot_error = _fit(slots, times)
        if slot_error <= 0.25:
            first = place(int(np.argmax(strides > 1)) + 1)
            return (
                slot_step,
                slot_error,
                slots,
                f"interpolated {dropped:,} dropped sample(s), first before {first}",
            )
    if error <= 0.55:  # even samples, with rounded stamps
        return step, error, None, None
    return _uneven(times)


def _coarse(times: np.ndarray, ticks: np.ndarray) -> _Sampling:
    """Rows share stamps, so only the first row of each stamp tells the time."""
    step, error = _fit(ticks, times[ticks])
    if error <= 1.05:
        return step, error, None, None
    rows = np.arange(len(times))
    beyond = rows - rows.clip(ticks[0], ticks[-1])
    spread = np.interp(rows, ticks, times[ticks]) + beyond * step
    return _uneven(spread - spread[0])


def _uneven(times: np.ndarray) -> _Sampling:
    step = times[-1] / (len(times) - 1)
    return step, 0.0, times / step, "its time steps are uneven, so it was interpolated to even ones"


def _fit(rows: np.ndarray, times: np.ndarray) -> tuple[float, float]:
    """The step of the best straight line, and the largest distance from it in steps."""
    rows, times = rows - rows.mean(), times - times.mean()
    step = float(rows @ times / (rows @ rows))
    return step, float(abs(times / step - rows).max())


def _plain_rate(rate_hz: float, uncertainty: float) -> float:
    """Rounded stamps must not turn 1,024 Hz into 1,024.003 Hz."""
    whole = round(rate_hz)
    return float(whole if whole and abs(rate_hz - whole) <= uncertainty * rate_hz else f"{rate_hz:.7g}")


def _suggests_time(name: str) -> bool:
    return bool(set(_words(name)) & (_TIME_NAMES | _MAYBE_TIME_NAMES | set(_SECONDS_IN)))


def _words(name: str) -> list[str]:
    """Those of the name, then the unit whole, so that "m/s" is not taken for seconds."""
    bare, unit = name_and_unit(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))
    return re.findall(r"[\w\ufffd]+", bare.replace("time stamp", "timestamp")) + ([unit] if unit else [])
