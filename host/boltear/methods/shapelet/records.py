"""Bring recordings to one set of channels and one sample rate, and refuse those that cannot be judged."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import soxr

from boltear.errors import BoltearError, listed, refuse
from boltear.methods.shapelet.distance import Series
from boltear.progress import SILENT, Progress
from boltear.recordings import Recording
from boltear.recordings.channels import numbered

MIN_SAMPLES = 8
MAX_SAMPLES = 4_000_000  # in one record
MAX_VALUES = 100_000_000  # in all the records that are held at once
_SAME_RATE = 1e-4  # rates worked out from rounded time stamps differ by this much
_LOWEST_RATE = 0.95  # of the model's: below it, a band that the model may rely on is missing


@dataclass(frozen=True, eq=False)
class Records:
    channels: Sequence[Series]
    digests: Sequence[str]  # of each record's samples, to know it again under another name

    @classmethod
    def of(cls, records: Iterable[np.ndarray]) -> Self:
        """From (samples, channels) arrays that are `without_units`."""
        columns: list[list[np.ndarray]] = []
        digests = []
        for values in records:
            columns = columns or [[] for _ in values.T]
            digests.append(hashlib.sha256(values[:, values.any(axis=0)].tobytes()).hexdigest()[:16])
            for column, channel in zip(columns, values.T, strict=True):
                column.append(channel.copy())
        # Each channel's pieces are let go as soon as they are joined.
        return cls([Series(columns.pop(0)) for _ in range(len(columns))], digests)

    def __len__(self) -> int:
        return len(self.digests)

    def __getitem__(self, record: int) -> np.ndarray:
        """(channels, samples)."""
        return np.array([channel[record] for channel in self.channels])

    @property
    def lengths(self) -> np.ndarray:
        return self.channels[0].lengths

    def dead(self) -> np.ndarray:
        """Whether each channel (rows) of each record (columns) never changes."""
        return np.array(
            [
                np.maximum.reduceat(c.values, c.starts) == np.minimum.reduceat(c.values, c.starts)
                for c in self.channels
            ]
        )


@dataclass(frozen=True)
class Layout:
    """What a model expects of a record."""

    channels: Sequence[str]
    rate_hz: float | None
    min_samples: int = MIN_SAMPLES
    live_channels: Sequence[str] = ()  # those that carried a signal in every training record
    unnamed: int = 0  # how many channels the training files had, if only their places tell them apart

    @classmethod
    def learn(cls, recordings: Sequence[Recording], progress: Progress) -> tuple[Self, Records]:
        """The layout that training recordings share, and their samples."""
        layout = cls(_shared_channels(recordings), _shared_rate_hz(recordings, progress))
        by_place = layout.channels == numbered(len(layout.channels)) and not recordings[0].picked
        layout = replace(layout, unnamed=len(layout.channels) if by_place else 0)
        return layout.narrowed(layout.read(recordings, progress), progress)

    @classmethod
    def from_settings(cls, settings: Mapping[str, Any]) -> Self:
        """Raises ValueError, or the like, for a layout that training cannot have made."""
        layout = cls(**settings)
        names, live = layout.channels, layout.live_channels
        listed_well = isinstance(names, list | tuple) and all(isinstance(name, str) for name in names)
        if not (listed_well and 0 < len(set(names)) == len(names) and set(live) <= set(names)):
            raise ValueError("its channels are not distinct names")
        rate_fits = layout.rate_hz is None or 0 < layout.rate_hz < np.inf
        if not (rate_fits and MIN_SAMPLES <= layout.min_samples <= MAX_SAMPLES and layout.unnamed >= 0):
            raise ValueError("its sample rate or record size is out of range")
        return layout

    @property
    def frequency_unit(self) -> tuple[float, str]:
        """What turns cycles a sample into a frequency, and its name."""
        return (self.rate_hz, "Hz") if self.rate_hz else (1.0, "cycles a sample")

    def narrowed(self, records: Records, progress: Progress = SILENT) -> tuple[Self, Records]:
        """The layout that these training records allow, and the records without their unused channels."""
        dead, names = records.dead(), np.array(self.channels)
        unused = dead.all(axis=1) & ~dead.all()
        if unused.any():
            progress.note(f"Left out, as constant in every record: {listed(names[unused].tolist())}.")
        layout = replace(
            self,
            channels=names[~unused].tolist(),
            min_samples=max(int(records.lengths.min()) // 4, MIN_SAMPLES),
            live_channels=names[~dead.any(axis=1)].tolist(),
        )
        return layout, replace(
            records, channels=[records.channels[c] for c in np.flatnonzero(~unused).tolist()]
        )

    def read(self, recordings: Sequence[Recording], progress: Progress = SILENT) -> Records:
        self._check_total(recordings)
        return Records.of(self._each(recordings, progress))

    def _each(self, recordings: Sequence[Recording], progress: Progress) -> Iterator[np.ndarray]:
        faults = []
        for done, recording in enumerate(recordings):
            progress.step("Loading records", done, len(recordings))
            try:
                yield self._values(recording)
            except BoltearError as error:
                faults.append(str(error))
        refuse(faults)

    def _check_total(self, recordings: Sequence[Recording]) -> None:
        total = 0
        for recording in recordings:
            if (samples := self._samples(recording)) <= MAX_SAMPLES:  # a longer one has its own refusal
                total += samples * len(self.channels)
            if total > MAX_VALUES:
                raise BoltearError(
                    f"{recording.name}: takes the records past the shapelet method's limit of {MAX_VALUES:,} "
                    "values. Use fewer or shorter records, or one channel with --channel."
                )

    def _check(self, recording: Recording) -> None:
        if self.rate_hz and recording.rate_hz and recording.rate_hz < _LOWEST_RATE * self.rate_hz:
            raise BoltearError(
                f"{recording.name}: its sample rate of {recording.rate_hz:g} Hz is below the model's "
                f"{self.rate_hz:g} Hz. Record at the model's rate, or train with records at this one."
            )
        samples, width = self._samples(recording), len(recording.channels)
        if samples < self.min_samples:
            raise BoltearError(
                f"{recording.name}: is too short to judge ({samples} samples; this needs "
                f"{self.min_samples}). Use a longer record."
            )
        if samples > MAX_SAMPLES:
            raise BoltearError(
                f"{recording.name}: is too long for the shapelet method ({samples:,} samples; the limit "
                f"is {MAX_SAMPLES:,}). Split it, or mark the parts to use with a label track."
            )
        if self.unnamed and recording.channels == numbered(width) and width > self.unnamed:
            raise BoltearError(
                f"{recording.name}: has {width} channels and the training records had {self.unnamed}, with "
                "no names to match them by. Remove the others, or choose one with --channel."
            )

    def _samples(self, recording: Recording) -> int:
        return round(recording.samples * self._stretch(recording))

    def _stretch(self, recording: Recording) -> float:
        """Samples at the model's rate for each of the recording's. An unstated rate is the model's."""
        if self.rate_hz is None or recording.rate_hz is None:
            return 1.0
        stretch = self.rate_hz / recording.rate_hz
        return 1.0 if abs(stretch - 1) < _SAME_RATE else stretch

    def _values(self, recording: Recording) -> np.ndarray:
        """(samples, channels), without the sensors' offsets and units."""
        self._check(recording)
        values = recording.read(self.channels)
        if not np.isfinite(values).all():
            raise BoltearError(f"{recording.name}: holds values that are not numbers. Export it again.")
        values = without_units(values)
        moving = np.count_nonzero(values, axis=0) > 0
        dead = [name for name, moves in zip(self.channels, moving, strict=True) if not moves]
        if missed := dead if not moving.any() else [name for name in dead if name in self.live_channels]:
            raise BoltearError(
                f"{recording.name}: the signal never changes on channel {listed(missed)}. "
                "Check the sensor, and record again."
            )
        if (stretch := self._stretch(recording)) != 1:
            values = soxr.resample(values - values.mean(axis=0), 1 / stretch, 1, "VHQ")
        return values


def without_units(values: np.ndarray) -> np.ndarray:
    """(samples, channels), with each channel starting at 0 and peaking between 0.5 and 1."""
    values = np.subtract(values, values[0], dtype=np.float64, order="F")  # NumPy is faster along a channel
    return np.ldexp(values, -np.frexp(np.abs(values).max(axis=0))[1], out=values)  # which loses no digits


def _shared_channels(recordings: Sequence[Recording]) -> tuple[str, ...]:
    first = recordings[0]
    for other in recordings:
        if len(other.channels) != len(first.channels):
            raise BoltearError(
                f"{other.name}: has the channels {listed(other.channels)}, but {first.name} has "
                f"{listed(first.channels)}. Give all records the same channels, or choose one with --channel."
            )
    return first.channels


def _shared_rate_hz(recordings: Sequence[Recording], progress: Progress) -> float | None:
    """The lowest rate, so that no class is known by a band that the others lack."""
    rates = [recording.rate_hz for recording in recordings if recording.rate_hz is not None]
    if not rates:
        return None
    if _LOWEST_RATE * max(rates) > min(rates):
        for recording in recordings:
            recording.known_rate_hz()  # with several rates about, an unstated one cannot be assumed
        progress.note(
            f"Sample rates go up to {max(rates):g} Hz. All records are brought to {min(rates):g} Hz."
        )
    return float(min(rates))
