"""Run by the release, this wrote the two models here, and its verdicts on `inspections` in expected.json."""

import json
import tempfile
from pathlib import Path

import numpy as np
import soundfile

import boltear

HERE = Path(__file__).parent
RATE_HZ = 24_000
MODES_HZ = np.array([640, 1130, 1720, 2410, 3080, 3890, 4760, 5530, 6420])
# The ring's time constant and the pitch. The last two levels differ in pitch alone.
LEVELS = {"0Nm": (0.015, 1.0), "20Nm": (0.04, 1.0), "40Nm": (0.1, 1.0), "60Nm": (0.1, 1.0015)}


def write_taps(path, decay_s, pitch, seed, taps=4):
    rng, time_s = np.random.default_rng(seed), np.arange(RATE_HZ * 6 // 10) / RATE_HZ
    modes = np.sin(2 * np.pi * np.outer(MODES_HZ * pitch, time_s))
    blows = [
        rng.lognormal(0, 0.3, len(modes)) @ modes * np.exp(-time_s / decay_s / rng.lognormal(0, 0.1))
        + rng.normal(0, 2, len(time_s)) * np.exp(-time_s / 0.002)
        for _ in range(taps)
    ]
    signal = np.concatenate([np.zeros(RATE_HZ // 4), *blows]) / 20
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, signal + rng.normal(0, 3e-4, len(signal)), RATE_HZ, "PCM_16")


def inspections(folder):
    """A joint at each level, one between two, one of another size, and one that is tapped once."""
    joints = {**LEVELS, "between": (0.025, 1.0), "other-size": (0.1, 1.07)}
    for seed, (name, joint) in enumerate(joints.items(), 100):
        write_taps(folder / f"{name}.wav", *joint, seed)
    write_taps(folder / "one-tap.wav", *LEVELS["40Nm"], 200, taps=1)
    return folder


if __name__ == "__main__":
    expected = {}
    with tempfile.TemporaryDirectory() as scratch:
        data = Path(scratch, "data")
        for level, (label, sound) in enumerate(LEVELS.items()):
            for take in range(6):
                write_taps(data / label / f"joint-{take // 2}" / f"{take}.wav", *sound, 10 * level + take)
        for recipe in "field", "paper":
            model, _ = boltear.train(data, "tap", boltear.TrainOptions(recipe))
            model.save(HERE / f"{recipe}.model")
            rows = boltear.classify(model, inspections(Path(scratch, "inspection")))
            verdicts = {
                Path(row.file).stem: {"label": row.verdict.label, "confidence": row.verdict.confidence}
                | row.verdict.details
                for row in rows
            }
            expected[recipe] = {"digest": model.digest, "verdicts": verdicts}
    (HERE / "expected.json").write_text(json.dumps(expected) + "\n")
