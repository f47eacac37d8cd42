"""Hear a recording as a node would, on each of its channels."""

import threading
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import takewhile

import numpy as np

from boltear.errors import BoltearError
from boltear.recordings import Recording
from boltear.sound.bandwidth import cliff_hz, mean_power
from boltear.sound.events import SoundEvent, find_events
from boltear.sound.frames import MIN_RATE_HZ
from boltear.sound.model import NARROW, SQUEEZED, SoundModel
from boltear_core.framing import FRAME, RATE_HZ

_SILENT_PEAK = 1.5 / 32768
_AHEAD_SAMPLES = 1 << 19
_NARROWEST_HZ = 6500
_LEANEST_BITS_PER_S = 28_000
_LOSSY = ".mp3", ".ogg", ".oga", ".opus", ".m4a", ".aac", ".webm", ".wma", ".amr"
_SILENT = "is silent, so nothing could be heard. Check the microphone."


@dataclass(frozen=True)
class Listening:
    events: tuple[SoundEvent, ...]
    warning: str | None  # why a rattle could have been missed
    with_faint: tuple[SoundEvent, ...]  # all that could count towards an alarm
    model: SoundModel  # as it heard them


def listen(
    model: SoundModel,
    recording: Recording,
    abandoned: threading.Event | None = None,
    overhear: Callable[[np.ndarray], None] | None = None,
) -> Listening:
    """Events that overlap on several channels are one. `overhear` is given each block of sound too."""
    channels = recording.preferring(model.channel).each_channel()
    streams = [channel.stream(RATE_HZ, needs_hz=MIN_RATE_HZ) for channel in channels]
    if recording.seconds < model.shortest_s:
        raise BoltearError(
            f"{recording.name}: is too short ({recording.seconds:.3f} s), as this model needs "
            f"{model.shortest_s:.2f} s to hear {model.target}. Use a longer recording."
        )
    power, silent = np.zeros(FRAME // 2 + 1), True

    def unless_abandoned(blocks: Iterator[np.ndarray]) -> Iterator[np.ndarray]:
        return takewhile(lambda _: not (abandoned and abandoned.is_set()), blocks)

    def watched(blocks: Iterator[np.ndarray]) -> Iterator[np.ndarray]:
        nonlocal silent
        for block in blocks:
            silent = silent and np.abs(block).max(initial=0) <= _SILENT_PEAK
            power[:] += mean_power(block, 8)
            if overhear:
                overhear(block)
            yield block

    def events_of(model: SoundModel, sounds: Iterable[Iterator[np.ndarray]]) -> list[SoundEvent]:
        return [
            replace(event, channel=channel.channels[0])
            for channel, blocks in zip(channels, sounds, strict=True)
            for event in find_events(model, _read_ahead(unless_abandoned(blocks)), with_faint=True)
        ]

    events = events_of(model, map(watched, streams))
    kind, flaw = (None, _SILENT) if silent else _flaw(recording, power)
    if kind and kind in model.lean:
        model = model.lean[kind]
        events = events_of(model, (channel.stream(RATE_HZ) for channel in channels))
    clear = [event for event in events if not event.is_faint]
    if len(channels) > 1:
        clear = _joined(clear)
        events = _with_faint(clear, _joined([event for event in events if event.is_faint]))
    return Listening(tuple(clear), flaw and f"{recording.name}: {flaw}", tuple(events), model)


def _read_ahead(blocks: Iterator[np.ndarray]) -> Iterator[np.ndarray]:
    """The same sound in long blocks. Another thread decodes and resamples the next while one is heard."""

    def read() -> np.ndarray:
        parts, samples = [np.empty(0, np.float32)], 0
        while samples < _AHEAD_SAMPLES and (block := next(blocks, None)) is not None:
            parts.append(block)
            samples += len(block)
        return np.concatenate(parts)

    sound = read()
    with ThreadPoolExecutor(1) as reader:
        while len(sound) >= _AHEAD_SAMPLES:
            coming = reader.submit(read)
            yield sound
            sound = coming.result()
    yield sound


def _joined(events: list[SoundEvent]) -> list[SoundEvent]:
    joined: list[SoundEvent] = []
    for event in sorted(events, key=lambda event: event.start_s):
        if joined and event.start_s < joined[-1].end_s:
            last = joined.pop()
            clearer = max(last, event, key=lambda each: each.confidence)
            event = replace(clearer, start_s=last.start_s, end_s=max(last.end_s, event.end_s))
        joined.append(event)
    return joined


def _with_faint(clear: list[SoundEvent], faint: list[SoundEvent]) -> list[SoundEvent]:
    """In order. A faint event gives way to a clear one that another channel heard meanwhile."""
    starts_s = [event.start_s for event in clear]
    places = (bisect_left(starts_s, event.end_s) for event in faint)
    apart = [
        e for e, after in zip(faint, places, strict=True) if not after or clear[after - 1].end_s <= e.start_s
    ]
    return sorted(clear + apart, key=lambda event: event.start_s)


def _flaw(recording: Recording, power: np.ndarray) -> tuple[str, str] | tuple[None, None]:
    """Which kind of lean sound it is, and what to tell the user."""
    advice = "so rattles in it can be missed. Use the original recording, or record again as WAV."
    if recording.path.suffix.lower() in _LOSSY:
        bits_per_s = 8 * recording.path.stat().st_size / recording.whole().seconds
        if bits_per_s < _LEANEST_BITS_PER_S:
            return SQUEEZED, f"is compressed to {bits_per_s / 1000:.0f} kbit/s, {advice}"
    if (top_hz := cliff_hz(power)) < _NARROWEST_HZ:
        return NARROW, f"has nothing above {top_hz:g} Hz, {advice}"
    return None, None
