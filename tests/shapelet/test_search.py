from collections import Counter
from dataclasses import replace
from itertools import combinations, pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import entropy

from boltear.learning.splits import merged_groups
from boltear.methods.shapelet import held_out, search, spectrum
from boltear.methods.shapelet.candidates import Candidates, Sampler
from boltear.methods.shapelet.distance import Series
from boltear.methods.shapelet.quality import information_gain, most_separating
from boltear.methods.shapelet.records import Records
from boltear.methods.shapelet.selection import Selector, Table
from boltear.methods.shapelet.shapelets import peak_count


def records_of(*channels):
    return Records([Series(list(channel)) for channel in channels], [""] * len(channels[0]))


def noise(count, samples, seed=0):
    return np.random.default_rng(seed).normal(size=(count, samples))


def chosen(sampler, selector, others=(), count=400):
    found = search.search(sampler, [selector, *others], count=count)
    table = Table(found.shortlists[selector], spectrum.features(sampler.records, 8).T, found.drawn)
    rows = selector.choose(table)
    return table.candidates[table.candidates_behind(rows)], table.values(rows)


@given(st.lists(st.tuples(st.integers(0, 6), st.booleans()), min_size=2, max_size=20))
def test_information_gain_is_the_best_over_all_midpoints(pairs):
    distances, members = map(np.array, zip(*pairs, strict=True))

    def bits(side):
        return side.mean() * entropy(list(Counter(members[side]).values()), base=2)

    gains = {
        (a + b) / 2: bits(distances >= 0) - bits(distances <= a) - bits(distances > a)
        for a, b in pairwise(np.unique(distances))
    }
    (gain,), (split,) = information_gain(distances[None].astype(float), members[None])
    assert gain == pytest.approx(max(gains.values(), default=0), abs=1e-9)
    if gain > 0:
        assert gains[split] == pytest.approx(gain)


def test_information_gain_of_a_large_table_equals_that_of_its_rows():
    distances, members = noise(3001, 100), noise(3001, 100, 1) > 0
    gains, splits = information_gain(distances, members)
    for row in 0, 1500, 3000:
        assert information_gain(distances[[row]], members[[row]]) == (gains[row], splits[row])


def test_the_paper_recipe_draws_every_length_from_3():
    sampler = Sampler(records_of(noise(2, 12)), "paper", 0)
    assert {int(sampler.batch(n).places["length"][0]) for n in range(100)} == set(range(3, 13))


def test_the_paper_recipe_keeps_no_overlap_and_no_gain_below_the_minimum():
    selector = Selector("paper", np.arange(120) % 2, np.ones(120, bool))
    sampler = Sampler(records_of(noise(120, 30)), "paper", 0)
    kept, _ = chosen(sampler, selector, count=1600)
    drawn = Candidates.joined([sampler.batch(number) for number in range(100)])
    assert selector.gains(drawn)[0].min() < 0.05 <= selector.gains(kept)[0].min()
    assert selector.gains(kept)[0].max() == selector.gains(drawn)[0].max()
    neighbours = [(a, b) for a, b in combinations(kept.places, 2) if a["record"] == b["record"]]
    assert neighbours
    for a, b in neighbours:
        assert a["start"] + a["length"] <= b["start"] or b["start"] + b["length"] <= a["start"]


@pytest.mark.parametrize("recipe", ["field", "paper"])
def test_held_out_records_and_labels_have_no_say_in_a_folds_features(recipe, monkeypatch):
    monkeypatch.setattr(search, "_BATCHES_PER_ROUND", 8)
    training, outcomes = np.arange(16) < 12, []
    for seed in 1, 2:
        values, classes = noise(16, 200), np.arange(16) % 2
        values[~training], classes[~training] = noise(4, 200, seed), seed % 2
        whole = Selector(recipe, classes, np.ones(16, bool))
        sampler = Sampler(records_of(values), recipe, 0)
        kept, features = chosen(sampler, replace(whole, training=training), [whole])
        assert len(kept) and training[kept.places["record"]].all()
        outcomes.append(sorted(features[:, training].tolist()))
    assert outcomes[0] == outcomes[1]


def test_the_search_is_the_same_on_any_number_of_threads():
    sampler = Sampler(records_of(noise(6, 100)), "field", 3)
    selectors = [Selector("field", np.arange(6) % 2, np.ones(6, bool))]
    one, four = (search.search(sampler, selectors, count=203, threads=threads) for threads in (1, 4))
    assert one.drawn == four.drawn == 203
    assert np.array_equal(one.shortlists[selectors[0]].places, four.shortlists[selectors[0]].places)


def test_an_easy_class_does_not_take_every_feature():
    classes = np.repeat([0, 1, 2], 10)
    values = noise(100, 30)
    values[:90] += 50 * (classes == 0)
    values[99] += 5 * (classes == 1)
    assert 99 in most_separating(values, classes, 5)


def test_features_that_could_be_luck_are_left_out():
    classes, values = np.arange(30) % 2, noise(5000, 30)
    values[:200] += 3 * classes
    picked = most_separating(values, classes, 1000, tried=5000)
    assert set(range(200)) <= set(picked) and len(picked) < 300


def test_groups_and_copies_stay_on_one_side_of_every_fold():
    labels, groups = list("ab" * 6), [f"day {n // 2}" for n in range(12)]
    folds = np.array(held_out.training_sets(labels, merged_groups(groups, [(1, 11)]), 0))
    assert ((~folds).sum(axis=0) == 1).all()
    assert (folds[:, ::2] == folds[:, 1::2]).all() and (folds[:, 1] == folds[:, 11]).all()


def test_the_papers_split_is_seven_to_three():
    classes = np.repeat([0, 1], 10)
    (training,) = held_out.paper_training_sets(classes, 0)
    assert np.bincount(classes[training]).tolist() == [7, 7]


def test_peaks_are_counted_in_the_first_30_points():
    assert peak_count(np.sin(np.arange(300) * np.pi / 3 + 0.1)) == 5
    assert peak_count(np.array([0, 1, 1, 0, 0, 1, 1, 2])) == 1


@pytest.mark.parametrize("samples", [4096, 5001])
def test_a_tone_shows_in_the_band_that_is_named_for_it(samples):
    tone = np.sin(2 * np.pi * 0.1 * np.arange(samples))
    (values,) = spectrum.features(records_of(noise(1, samples), [tone]), 128)
    named = dict(zip(spectrum.bands(2, 128), values, strict=True))
    narrow = [b for b in named if b.measure == "power" and b.channel == 1 and b.high - b.low == 1 / 128]
    band = max(narrow, key=named.get)
    centre = named[band._replace(measure="centre")]
    assert (band.low + band.high) / 2 + centre / 256 == pytest.approx(0.1, abs=1e-4)
