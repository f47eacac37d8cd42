"""Score findings and their alarms on real rattles in real ambience.

usage: python tools/bench_findings.py RECORDINGS MODEL [--check] [--only PART ...] [--scenes N] [--days N]

MODEL is a day-one model, trained on RECORDINGS/ambience alone. Without --check the sounds are those that
findings were designed on: ambience/, rattles/ and flanges F1 and F2. With it they are check/ and flange F3.
Every rattle comes as gusts of 0.5 to 2 s, every 5 to 15 s, 5 dB over ambience that changes at random.

ambience  alarms in ambience alone, also if each recording keeps coming
alarms    five minutes of each rattle, and the field guide's staged check
day       one rattle over a gusty day, drifting by 0.5%
pairs     two rattles ten minutes apart, through the emulator and a store
pico      two rattles through the real firmware on the emulated Pico (only if named; needs tools/rigs)
retrain   a false finding, marked harmless and trained on (only if named; it takes minutes)
"""

import argparse
from collections import Counter
from collections.abc import Sequence
from itertools import combinations
from pathlib import Path

import numpy as np

import boltear
from boltear.recordings import find_recordings
from boltear.sound.alarms import HeardPart, group_parts
from boltear.sound.events import find_events
from boltear.sound.model import SoundModel
from findings_on_nodes import parts_of, score_pair, score_pico, score_retraining
from rattle_scenes import (
    RATE_HZ,
    RealRattle,
    Rng,
    Source,
    Spans,
    add_gusts,
    ambience,
    overlap_s,
    pieces,
    read,
    read_folder,
    shaken_steel,
)

PARTS = "ambience", "alarms", "day", "pairs", "pico", "retrain"
_DESIGN_RECORDINGS = 170  # of ambience/, at random
_CALM_S = 3.5  # that is played between gusts: the detector and the signature's background both settle in it
_SPELL_GUSTS = 30  # five minutes of each hour

Day = list[tuple[HeardPart, bool]]  # each part at its time of day, and whether it holds a gust


def holds_gust(part: HeardPart, spans: Spans) -> bool:
    return overlap_s(part.start_ms / 1000, part.end_ms / 1000, spans) > 0


def score_ambience(model: SoundModel, recordings: Sequence[np.ndarray]) -> None:
    apart = sum(len(group_parts(parts_of(model, sound))[0]) for sound in recordings)
    parts, minutes = parts_of(model, np.concatenate(recordings)), sum(map(len, recordings)) / RATE_HZ / 60
    print(f"{minutes:.0f} minutes of ambience: {apart} alarms file by file,", end="")
    print(f" and {len(group_parts(parts)[0])} from {len(parts)} events, faint ones too, when joined")
    stirring = [sound for sound in recordings if any(find_events(model, [sound], with_faint=True))]
    looped = [group_parts(parts_of(model, np.resize(sound, 600 * RATE_HZ)))[0] for sound in stirring]
    print(f"  If each is repeated for ten minutes, {sum(map(bool, looped))} of {len(recordings)} raise one")


def score_alarms(model: SoundModel, sources: list[Source], noises: list[np.ndarray], rng: Rng) -> None:
    """An alarm counts if it is on one of the source's own gusts."""
    raised = heard = 0
    for source in sources:
        scene = ambience(noises, 300, rng)
        spans = add_gusts(scene, source, (0, 300), rng)
        parts = parts_of(model, scene)
        raised += any(overlap_s(a.start_s - 1, a.end_s, spans) > 0 for a in group_parts(parts)[0])
        heard += sum(holds_gust(part, spans) for part in parts) >= 5
    print(f"  an alarm in {raised} of {len(sources)} ({raised / len(sources):.0%});", end="")
    print(f" the model heard 5 gusts in {heard}")


def score_staged(model: SoundModel, sources: list[Source], noises: list[np.ndarray], rng: Rng) -> None:
    """The field guide's check: 20 s of shaking near the microphone, here 15 dB over the ambience."""
    counts = []
    for source in sources:
        scene, rattle = ambience(noises, 35, rng), np.resize(source(20, rng), 20 * RATE_HZ)
        scene[10 * RATE_HZ :][: len(rattle)] += rattle * (10**0.75 * scene.std() / rattle.std())
        counts.append(len(group_parts(parts_of(model, scene))[0]))
    print(f"  a staged check: one alarm in {counts.count(1)} of {len(counts)}, and none in {counts.count(0)}")


def clearest(model: SoundModel, sources: dict[str, Source], noises: list[np.ndarray]) -> list[str]:
    """The recording of each body whose gusts the model hears most, if it hears a tenth. Best first."""
    best: dict[str, tuple[float, str]] = {}
    for name, source in sources.items():
        rng = np.random.default_rng(0)
        scene = ambience(noises, 100, rng)
        spans = add_gusts(scene, source, (0, 100), rng, calm_s=_CALM_S)
        share = sum(holds_gust(part, spans) for part in parts_of(model, scene)) / len(spans)
        body = name.partition("/")[0]
        best[body] = max(best.get(body, (0, "")), (share, name))
    return [name for share, name in sorted(best.values(), reverse=True) if share >= 0.1]


def hear_day(model: SoundModel, source: Source, noises: list[np.ndarray], rng: Rng) -> Day:
    """A gusty spell in each of 24 hours. The calm is cut short, and each part then gets its true time."""
    length_s = 24 * _SPELL_GUSTS * (_CALM_S + 1.25)
    scene = ambience(noises, length_s, rng)
    spans = add_gusts(scene, source, (0, length_s), rng, drift=0.005, calm_s=_CALM_S)
    starts_s, numbers = np.array(spans)[:, 0], np.arange(len(spans))
    skipped_ms = 1000 * (
        np.cumsum(rng.uniform(5, 15, len(spans))) + numbers // _SPELL_GUSTS * 3300 - starts_s
    )
    skipped_ms, day = np.maximum.accumulate(skipped_ms).astype(int), []
    for part in parts_of(model, scene):
        shift_ms = int(skipped_ms[np.abs(starts_s - part.start_ms / 1000).argmin()])
        moved = part._replace(start_ms=part.start_ms + shift_ms, end_ms=part.end_ms + shift_ms)
        day.append((moved, holds_gust(part, spans)))
    return day


def score_day(day: Day) -> None:
    alarms, found = group_parts(part for part, _ in day)
    own = Counter(key for key, (_, is_gust) in zip(found, day, strict=True) if is_gust)
    sizes = [size for _, size in own.most_common()]
    print(f"  its gusts' findings hold {sizes} events; alarms came from", end="")
    print(f" {len({alarm.finding for alarm in alarms})}, and the ambience made {len(set(found) - set(own))}")


def score_days_together(days: dict[str, Day]) -> None:
    """Each two rattles on the same day. Their events are heard apart, and only grouped together."""
    mixed = events = merged = 0
    for pair in combinations(days.values(), 2):
        parts = sorted((part, side) for side, day in enumerate(pair) for part, is_gust in day if is_gust)
        found = group_parts(part for part, _ in parts)[1]
        sides = [Counter(k for k, (_, s) in zip(found, parts, strict=True) if s == side) for side in (0, 1)]
        mixed, events = mixed + (sides[0] & sides[1]).total(), events + len(parts)
        merged += len({key for side in sides for key, _ in side.most_common(1)}) < 2
    print(f"Any two of those on one day: {merged} of {len(days) * (len(days) - 1) // 2} pairs merge,", end="")
    print(f" and {mixed} of {events:,} events go to the other's finding")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("recordings", type=Path)
    parser.add_argument("model", type=Path)
    parser.add_argument("--check", action="store_true", help="keep it unseen while changing the design")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS[:4], metavar="PART")
    parser.add_argument("--scenes", type=int, default=24, help="of five minutes, for each kind of rattle")
    parser.add_argument("--days", type=int, default=6, help="each with another rattle")
    parser.add_argument("--pairs", type=int, default=3)
    given = parser.parse_args()
    rngs = {part: np.random.default_rng(seed) for seed, part in enumerate(PARTS) if part in given.only}
    stored = boltear.load_model(given.model, "sound")
    model, root = SoundModel.from_model(stored), given.recordings / ("check" if given.check else "")
    paths = find_recordings(root / "ambience")
    chosen = np.random.default_rng(0).permutation(len(paths))[: None if given.check else _DESIGN_RECORDINGS]
    recordings = read([paths[index] for index in sorted(chosen)])
    noises, flanges = pieces(recordings.values()), ("F3",) if given.check else ("F1", "F2")
    taps = [path for path in find_recordings(given.recordings / "flange-taps") if path.parent.name in flanges]
    # A name starts with its body: an object, or a flange at one torque.
    kinds: dict[str, dict[str, Source]] = {
        "Shaken steel": {f"{p.parent.name} {p.parents[1].name}/{p.stem}": shaken_steel(p) for p in taps},
        "Real rattles": {
            f"{path.parent.name}/{path.stem}": RealRattle(samples).any_part
            for path, samples in read_folder(root / "rattles").items()
        },
    }

    if "ambience" in rngs:
        score_ambience(model, list(recordings.values()))
    for kind, sources in kinds.items() if "alarms" in rngs else ():
        print(f"{kind}, for five minutes")
        each = list(sources.values())
        score_alarms(model, [each[n % len(each)] for n in range(given.scenes)], noises, rngs["alarms"])
        score_staged(model, each, noises, rngs["alarms"])

    sources = kinds["Shaken steel"] | kinds["Real rattles"]
    steel, real = (clearest(model, each, noises) for each in kinds.values())
    if "day" in rngs:
        days, first = {}, real[: given.days // 2]
        for name in [*first, *steel, *real[len(first) :]][: given.days]:
            print(f"{name}, over a gusty day")
            days[name] = hear_day(model, sources[name], noises, rngs["day"])
            score_day(days[name])
        score_days_together(days)
    clear = [name for pair in zip(steel, real, strict=False) for name in pair][:4] or steel
    for names in list(combinations(clear, 2))[: given.pairs if "pairs" in rngs else 0]:
        print(" and ".join(names), "ten minutes apart", sep=", ")
        score_pair(stored, [sources[name] for name in names], noises, rngs["pairs"])
    if "pico" in rngs:
        print(" and ".join(clear[:2]), "on the emulated Pico", sep=", ")
        score_pico(stored, [sources[name] for name in clear[:2]], noises, rngs["pico"])
    if "retrain" in rngs:
        harmless = read_folder(given.recordings / "unheard") | (recordings if given.check else {})
        if given.check:  # struck metal bars stand in for a wind chime
            harmless |= read_folder(given.recordings / "rattles/metal-bars")
        rattles = {name: sources[name] for name in clear}
        score_retraining(stored, given.recordings / "ambience", harmless, rattles, noises, rngs["retrain"])


if __name__ == "__main__":
    main()
