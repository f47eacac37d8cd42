"""Play an alarm's forest some sound that it has not heard, and count what it finds under a rule."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from functools import partial

import numpy as np

from boltear.methods.sound.simulation.mixtures import Scene, Sources, at_peak, mixed
from boltear.sound.events import SoundEvent, events_from_votes
from boltear.sound.model import EventRule, SoundModel
from boltear_core.framing import RATE_HZ

SNRS_DB = (-10, -5, 0, 5, 15)
RATTLES_PER_SNR = 180
RATTLE_S, LASTING_S = 0.5, 4.0
RETUNED_SNR_DB = 5
TOLERANCE_S = 1.5  # an event counts only if it starts and ends this close to the rattle


@dataclass(frozen=True, eq=False)
class Hearing:
    """Each frame's votes in one sound."""

    name: str
    votes: np.ndarray
    scene: Callable[[], Scene]  # makes the sound again, so that a trial need not hold it
    target_s: tuple[float, float] | None = None
    snr_db: int | None = None


@dataclass(frozen=True, eq=False)
class Trial:
    model: SoundModel
    noises: list[Hearing]  # whole recordings without the target, as they are
    rattles: list[Hearing]  # half a second of the target in those noises, at each of SNRS_DB
    # With every resonance moved, as on another structure:
    retuned_brief: list[Hearing]
    retuned_lasting: list[Hearing]

    @classmethod
    def joined(cls, trials: Sequence["Trial"]) -> "Trial":
        """Their models must have the same labels and number of trees."""
        lists = ([each for trial in trials for each in getattr(trial, part.name)] for part in fields(cls)[1:])
        return cls(trials[0].model, *lists)

    @property
    def noise_hours(self) -> float:
        return sum(len(hearing.scene().sound) for hearing in self.noises) / RATE_HZ / 3600

    def events(self, hearing: Hearing, rule: EventRule) -> list[SoundEvent]:
        return list(events_from_votes(replace(self.model, rule=rule).rule_words, [hearing.votes]))

    def false_alarms(self, rule: EventRule) -> list[tuple[Hearing, SoundEvent]]:
        return [(hearing, event) for hearing in self.noises for event in self.events(hearing, rule)]

    def finds(self, hearing: Hearing, rule: EventRule) -> bool:
        return hearing.target_s is not None and is_found(hearing.target_s, self.events(hearing, rule))

    def found(self, hearings: Sequence[Hearing], rule: EventRule) -> float:
        return float(np.mean([self.finds(hearing, rule) for hearing in hearings]))

    def rattles_at(self, snr_db: int) -> list[Hearing]:
        return [hearing for hearing in self.rattles if hearing.snr_db == snr_db]


def is_found(target_s: tuple[float, float], events: Sequence[SoundEvent]) -> bool:
    start_s, end_s = target_s
    return any(
        max(abs(event.start_s - start_s), abs(event.end_s - end_s)) <= TOLERANCE_S
        and event.start_s < end_s
        and event.end_s > start_s
        for event in events
    )


def run_trial(model: SoundModel, sources: Sources, rattles_per_snr: int, seed: int) -> Trial:
    """Without both the target and other sounds among `sources`, there are no rattles to find."""

    def votes(sound: np.ndarray) -> np.ndarray:
        return model.alarm.votes(model.alarm.stream().feed(sound))

    def rattle(number: int, snr_db: int, length_s: float = RATTLE_S, *, retuned: bool = False) -> Hearing:
        make = partial(_rattle_in_noise, sources, (seed, number), snr_db, length_s, retuned)
        scene = make()
        assert scene.target is not None
        target_s = scene.target.start / RATE_HZ, scene.target.stop / RATE_HZ
        return Hearing(f"{model.target} at {snr_db} dB", votes(scene.sound), make, target_s, snr_db)

    numbers = range(rattles_per_snr if sources.takes and sources.noises else 0)
    return Trial(
        model,
        [Hearing(clip.name, votes(clip.samples), partial(Scene, clip.samples)) for clip in sources.noises],
        [rattle(number, snr_db) for snr_db in SNRS_DB for number in numbers],
        [rattle(number, RETUNED_SNR_DB, retuned=True) for number in numbers[::2]],
        [rattle(number, RETUNED_SNR_DB, LASTING_S, retuned=True) for number in numbers[::2]],
    )


def _rattle_in_noise(
    sources: Sources, seed: tuple[int, int], snr_db: int, length_s: float, retuned: bool
) -> Scene:
    rng = np.random.default_rng(seed)
    noise, start = sources.noise(int((length_s + 2.5) * RATE_HZ), rng), int(rng.uniform(1, 2) * RATE_HZ)
    target = (sources.retuned_target if retuned else sources.target)(int(length_s * RATE_HZ), rng)
    scene = mixed(noise, target, start, snr_db)
    return Scene(at_peak(scene.sound, rng.uniform(-30, -3)), scene.target)
