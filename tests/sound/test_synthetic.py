import numpy as np

from boltear.demos.sound import NOISES, synthesise, unheard_scene
from boltear.methods.sound.checks import checked_clips
from boltear.progress import Progress
from boltear.recordings import load_dataset

RATE_HZ = 20_000


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*.wav")}


def test_the_site_passes_every_check_and_its_test_groups_are_unheard(tmp_path):
    class Strict(Progress):
        def note(self, message):
            assert "rattles are simulated" in message

    synthesise(tmp_path, seed=0)
    train, test = load_dataset(tmp_path / "train"), load_dataset(tmp_path / "test")
    clips, _ = checked_clips(train, "rattle", Strict())
    assert set(train.labels) == set(test.labels) - {"rattle"} == {*NOISES, "tight-vibrating"}
    assert not {example.group for example in train.examples} & {example.group for example in test.examples}
    assert 200 < sum(clip.seconds for clip in clips) < 300


def test_a_seed_fixes_every_file(tmp_path):
    for name, seed in ("a", 1), ("b", 1), ("c", 2):
        synthesise(tmp_path / name, seed)
    assert contents(tmp_path / "a") == contents(tmp_path / "b")
    assert not set(contents(tmp_path / "a").values()) & set(contents(tmp_path / "c").values())


def test_the_scene_is_louder_just_when_it_says_that_it_rattles():
    sound, rattles = unheard_scene(seed=0)

    def power(start_s, end_s):
        return np.mean(sound[round(start_s * RATE_HZ) : round(end_s * RATE_HZ)] ** 2)

    assert len(sound) == 60 * RATE_HZ and len(rattles) == 6
    assert np.array_equal(sound * 32768, np.rint(sound * 32768)) and np.abs(sound).max() < 1
    for start_s, end_s in rattles:
        assert power(start_s, end_s) > 1.5 * max(power(start_s - 1, start_s), power(end_s, end_s + 1))
