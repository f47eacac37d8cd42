"""Play the finished alarm some sound that had no say in it, and count what it finds."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from boltear.methods.sound.classifier import OtherVotes
from boltear.methods.sound.clips import Clip
from boltear.methods.sound.simulation.near_misses import open_air
from boltear.methods.sound.simulation.rattles import rattle, ringing_rattle
from boltear.methods.sound.simulation.scenes import Scene, mixed
from boltear.methods.sound.simulation.signals import SAMPLES, at_peak
from boltear.methods.sound.simulation.sources import Sounds, Sources
from boltear.parallel import run_jobs
from boltear.progress import Progress
from boltear.sound.events import SoundEvent, find_events
from boltear.sound.model import SoundModel
from boltear_core.framing import RATE_HZ

SNRS_DB = (-5, 0, 5, 10, 20)
SIMULATED_S, STAGED_S = 3.0, 0.5
_LEAD_S = 0.8
_BURSTS_PER_SCENE = 1 / 25  # of training

Simulate = Callable[[np.random.Generator, float, float], np.ndarray]
Player = tuple[SoundModel, Sources]  # a model, and sound that it has not heard


@dataclass(frozen=True, eq=False)
class Scores:
    test: Sequence[Clip]  # the site's sound that was set aside
    false_events: Sequence[tuple[Clip, SoundEvent]]  # in that
    simulated: dict[int, float]  # the share found, by signal-to-noise ratio
    ringing: dict[int, float]  # likewise, of those on a member or a flange
    staged: dict[int, float]  # likewise, by forests that had not heard that group
    staged_heard: tuple[int, int]  # how many of how many staged recordings have an event
    called: dict[Clip, str]  # the label that `classify` gives each piece of the test part

    @property
    def minutes(self) -> float:
        return sum(clip.seconds for clip in self.test) / 60


def score(
    model: SoundModel,
    test: Sequence[Clip],
    staged: Sequence[Clip],
    by_fold: Sequence[Player],
    scenes: int,
    seed: Sequence[int],
    progress: Progress,
) -> Scores:
    stage = "Trying it on sound that it has not heard"

    def found(players: Sequence[Player], simulate: Simulate = rattle) -> dict[int, float]:
        numbers = range(int(scenes * _BURSTS_PER_SCENE) if players else 0)
        jobs = [(*players[number % len(players)], simulate, (*seed, number)) for number in numbers]
        results = run_jobs(_finds, jobs, progress=progress, stage=stage)
        return dict(zip(SNRS_DB, np.mean(results, axis=0).tolist(), strict=True)) if jobs else {}

    heard = run_jobs(_hear, [(model, clip) for clip in (*test, *staged)], progress=progress, stage=stage)
    events, labels = zip(*heard, strict=True) if heard else ((), ())
    with_events = [clip for clip, own in zip(staged, events[len(test) :], strict=True) if own]
    in_site = [(model, Sources(Sounds([clip.samples for clip in test])))]
    return Scores(
        test,
        [(clip, event) for clip, own in zip(test, events, strict=False) for event in own],
        found(in_site),
        found(in_site, ringing_rattle),
        found(by_fold),
        (len({clip.name for clip in with_events}), len({clip.name for clip in staged})),
        dict(zip(test, labels, strict=False)),
    )


def _hear(model: SoundModel, clip: Clip) -> tuple[list[SoundEvent], str]:
    """Its events, and the label that `classify` would give it."""
    events, others = list(find_events(model, [clip.samples])), OtherVotes(model)
    others.hear(clip.samples)
    return events, others.verdict(events).label


def _finds(model: SoundModel, sources: Sources, simulate: Simulate, seed: Sequence[int]) -> list[bool]:
    """Whether it hears one rattle at each of SNRS_DB: a staged one if `sources` have any, or a simulated."""
    rng = np.random.default_rng(seed)
    background = sources.site.draw(rng, SAMPLES) if sources.site else open_air(rng)
    end_s = _LEAD_S + (STAGED_S if sources.staged else SIMULATED_S)
    span = slice(int(_LEAD_S * RATE_HZ), int(end_s * RATE_HZ))
    added = _staged(sources.staged, span, rng) if sources.staged else simulate(rng, _LEAD_S, end_s)
    return [_is_found(model, mixed(background, added, span, snr_db), end_s) for snr_db in SNRS_DB]


def _staged(sounds: Sounds, span: slice, rng: np.random.Generator) -> np.ndarray:
    added = np.zeros(SAMPLES, np.float32)
    added[span] = sounds.draw(rng, span.stop - span.start, mirror=False)
    return added


def _is_found(model: SoundModel, scene: Scene, end_s: float) -> bool:
    return any(
        e.start_s < end_s and e.end_s > _LEAD_S for e in find_events(model, [at_peak(scene.sound, -12)])
    )
