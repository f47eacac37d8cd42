import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from boltear.methods.shapelet import distance, kernels
from boltear.methods.shapelet.distance import Series


def normalised(windows):
    windows = windows.astype(np.longdouble)
    windows = windows - windows.min(axis=-1, keepdims=True)
    spread = windows.std(axis=-1, keepdims=True)
    return (windows - windows.mean(axis=-1, keepdims=True)) / np.where(spread == 0, 1, spread)


def brute_force(shape, record, dilation):
    """The distance to every window, straight from the definition."""
    shape = shape[: len(record[::dilation])]
    windows = np.lib.stride_tricks.sliding_window_view(record, (len(shape) - 1) * dilation + 1)[:, ::dilation]
    return np.sqrt(np.mean((normalised(windows) - normalised(shape)) ** 2, axis=1)).astype(float)


def assert_exact(shapes, records, dilation, radius):
    found = Series(records).match(shapes, dilation, np.full(len(shapes), radius))
    for s, shape in enumerate(shapes):
        for r, record in enumerate(records):
            profile = brute_force(shape, record, dilation)
            assert found.distance[s, r] == pytest.approx(profile.min(), abs=2e-9)
            assert profile[found.position[s, r]] == pytest.approx(profile.min(), abs=2e-9)
            assert (
                np.mean(profile < radius - 1e-9) <= found.occurrence[s, r] <= np.mean(profile < radius + 1e-9)
            )


TEXTURES = {
    "noise": lambda random, n: random.normal(size=n),
    "flat": lambda random, n: np.zeros(n),
    "ramp": lambda random, n: np.arange(n, dtype=float),
    "walk": lambda random, n: random.normal(size=n).cumsum(),
    "counts": lambda random, n: random.integers(2, size=n).astype(float),
    "tone": lambda random, n: np.sin(np.arange(n) * np.pi / 8),
    "ring-down": lambda random, n: np.sin(np.arange(n)) * np.exp(-np.arange(n) / 40),
    "spike": lambda random, n: random.normal(size=n) + 1e8 * (np.arange(n) == n // 2),
}
stretches = st.tuples(
    st.sampled_from(sorted(TEXTURES)),
    st.sampled_from([3, 17, 150, 1100]),
    st.sampled_from([1, 1e-6, 1e5]),
    st.sampled_from([0, 0.1, -1e4, 1e9]),
)


@settings(max_examples=300)
@given(
    st.lists(st.lists(stretches, min_size=1, max_size=4), min_size=1, max_size=3),
    st.integers(3, 80),
    st.sampled_from([1, 1, 2, 13]),
    st.floats(0.05, 1.6),
    st.integers(0, 1000),
)
def test_matches_equal_brute_force(plans, length, dilation, radius, seed):
    random = np.random.default_rng(seed)
    records = [
        np.concatenate([TEXTURES[texture](random, n) * gain + offset for texture, n, gain, offset in plan])
        for plan in plans
    ]
    own = np.resize(records[0][random.integers(len(records[0])) :: dilation], length)
    assert_exact(np.array([own, random.normal(size=length)]), records, dilation, radius)


@pytest.mark.parametrize("length", [3, 255, 256, 600, 8100, 8192])
def test_any_length_at_the_papers_size(length):
    records = list(np.random.default_rng(length).normal(1e6, 1, size=(2, 8192)))
    assert_exact(records[0][None, -length:], records, 1, 1.4)


@pytest.mark.parametrize("texture", ["ramp", "tone", "ring-down"])
def test_records_whose_windows_nearly_tie_get_double_precision_bounds(texture, monkeypatch):
    random = np.random.default_rng(0)
    records = [TEXTURES[texture](random, 3000) + 1e-7 * random.normal(size=3000) for _ in range(2)]
    shapes = np.array([records[0][-500:], records[1][100:600] + 0.1 * random.normal(size=500)])
    precisions = []

    def reduce(*arguments):
        precisions.append(arguments[5].dtype)
        return kernels.reduce(*arguments)

    monkeypatch.setattr(distance, "reduce", reduce)
    assert_exact(shapes, records, 1, 0.5)
    assert precisions[-1] == np.float64


def test_a_match_is_found_on_either_side_of_every_tile_edge():
    random = np.random.default_rng(0)
    record = random.normal(size=5000)
    windows = np.lib.stride_tricks.sliding_window_view(record, 20)
    found = Series([record]).match(windows)
    assert found.position[:, 0].tolist() == list(range(len(windows)))
    assert found.distance.max() < 1e-9


def test_memory_does_not_grow_with_the_records():
    random = np.random.default_rng(0)
    series, shapes = Series([random.normal(size=1_000_000)]), random.normal(size=(16, 100))
    Series([np.arange(200.0)]).match(shapes)
    tracemalloc.start()
    series.match(shapes)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8e6
