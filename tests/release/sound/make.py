"""Train both recipes with the release, and note what it makes of them: python make.py"""

import json
import tempfile
import zlib
from pathlib import Path

import numpy as np

HERE = Path(__file__).parent


def site(seed):
    """Twelve seconds of rumble, in which one body rattles twice."""
    rng = np.random.default_rng(seed)
    sound = np.convolve(rng.normal(0, 0.003, 240_000), np.hanning(30), "same") + rng.normal(0, 1e-4, 240_000)
    for start in 40_000, 150_000:
        sound[start : start + 30_000] += rattle(rng, 30_000)
    return (np.rint(sound * 32768) / 32768).astype(np.float32)


def rattle(rng, count):
    time_s = np.arange(1500) / 20_000
    modes_hz = np.random.default_rng(0).uniform(1500, 9000, (30, 1))
    ring = (np.sin(2 * np.pi * modes_hz * time_s) * np.exp(-time_s / 0.02)).sum(axis=0)
    return 0.004 * np.convolve((rng.random(count) < 0.002) * rng.lognormal(0, 0.4, count), ring)[:count]


def constants_crc(source):
    """Of what a node reads from a bundle, besides the forest's code and the known frames."""
    return zlib.crc32("".join(source.splitlines()[1:9]).encode())


if __name__ == "__main__":
    import boltear.export.bundle
    import soundfile
    from boltear.methods.sound.search import Ranges

    import boltear
    from boltear.methods.sound import paper_recipe

    paper_recipe.PAPER_RANGES = Ranges((8, 12), (3, 8), (2, 4), (10, 16))  # to keep the file small
    expected = {}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for group in range(1, 5):
            for label, part in ("rattle", slice(40_000, 70_000)), ("rumble", slice(80_000, 140_000)):
                (folder / "data" / label).mkdir(parents=True, exist_ok=True)
                soundfile.write(folder / "data" / label / f"{group}.wav", site(group)[part], 20_000)
        soundfile.write(folder / "site.wav", site(0), 20_000)
        soundfile.write(folder / "calm.wav", site(0)[:30_000], 20_000)
        for recipe in "field", "paper":
            model, _ = boltear.train(folder / "data", options=boltear.TrainOptions(recipe=recipe))
            model.save(HERE / f"{recipe}.model")
            (found,) = boltear.detect(model, folder / "site.wav")
            verdicts = [
                each.verdict for each in boltear.classify(model, [folder / "site.wav", folder / "calm.wav"])
            ]
            source = boltear.export.bundle.build_bundle(model, boltear.boards.BOARDS["linux"]).source
            expected[recipe] = {
                "digest": model.digest,
                "events": [[event.start_s, event.end_s, event.confidence] for event in found.events],
                "verdicts": [[verdict.label, verdict.confidence] for verdict in verdicts],
                "bundle_crc": constants_crc(source),
            }
    (HERE / "expected.json").write_text(json.dumps(expected, indent=1) + "\n")
