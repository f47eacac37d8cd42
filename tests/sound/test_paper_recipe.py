import sys
from dataclasses import replace

import numpy as np
import pytest

from boltear.boards import BOARDS
from boltear.demos import site_sounds as sounds
from boltear.errors import BoltearError
from boltear.learning.search import Limits, Ranges, Shape, fit_forest
from boltear.methods.sound.clips import Clip
from boltear.methods.sound.compare import comparison_section, contests_of
from boltear.methods.sound.paper import recipe as paper_recipe
from boltear.methods.sound.paper.rows import Samples, hear
from boltear.progress import SILENT
from boltear.report import Table
from boltear.sound.events import find_events
from boltear.sound.export.forest_code import forest_source
from boltear.sound.export.mpy import compile_mpy
from boltear.sound.tables import PAPER_FEATURES
from boltear.workflow import TrainOptions

RATE_HZ = 20_000
PAPER = TrainOptions(recipe="paper")
MAKERS = {
    "birdsong": sounds.birdsong,
    "rattle": lambda rng, count: sounds.rattle(rng, count, 30, np.array([1800, 3100, 5200, 7900]), (60, 200)),
    "wind": sounds.wind,
}


def take(label, number, seconds=2, level_db=-30):
    rng = np.random.default_rng((number, *label.encode()))
    sound = sounds.scaled(MAKERS[label](rng, round(seconds * RATE_HZ)), level_db)
    sound += rng.normal(0, 2e-4, len(sound))
    return Clip(f"{label}/{number}", label, f"{label}{number}", sound.astype(np.float32))


def site(groups=3):
    return [take(label, number) for label in MAKERS for number in range(groups)]


def train(clips, options=PAPER):
    """The recipe over smaller forests than the paper's, to be quick."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(paper_recipe, "PAPER_RANGES", Ranges((8, 12), (3, 8), (2, 4), (10, 16)))
        return paper_recipe.train_paper(clips, "rattle", options, SILENT)[:2]


def tables(section):
    return [
        {name: values for name, *values in part.rows} for part in section.parts if isinstance(part, Table)
    ]


@pytest.fixture(scope="module")
def trained():
    return train(site())


def test_ten_seconds_a_class_give_the_papers_400_loudest_frames_split_280_to_120():
    heard = hear([take(label, 0, seconds=10.3) for label in MAKERS])
    samples = Samples.loudest(heard, list(MAKERS))
    train_rows, test_rows = samples.split(seed=0)
    assert np.bincount(samples.classes[train_rows]).tolist() == [280] * 3
    assert np.bincount(samples.classes[test_rows]).tolist() == [120] * 3
    assert not set(train_rows) & set(test_rows)
    for index, frames in enumerate(heard.values()):
        chosen = set(map(bytes, samples.rows[samples.classes == index]))
        taken = np.array([bytes(row) in chosen for row in frames.features])
        assert frames.level[taken].min() >= frames.level[~taken].max()


def test_a_loud_recording_does_not_crowd_out_a_quiet_one():
    heard = hear([take("wind", 0, 10, level_db=-20), take("wind", 1, 10, level_db=-55)])
    quiet = set(map(bytes, list(heard.values())[1].features))
    assert sum(bytes(row) in quiet for row in Samples.loudest(heard, ["wind"]).rows) == 200


def test_the_model_finds_an_unheard_rattle(trained):
    model, _ = trained
    assert len(model.alarm.features) == 15 and set(model.alarm.features) < set(PAPER_FEATURES)
    assert model.alarm.gate_margin > 0
    (event,) = find_events(model, [take(label, 9).samples for label in MAKERS])
    assert (event.start_s, event.end_s) == pytest.approx((2, 4), abs=0.3)


def test_the_report_has_both_figures_and_renders(trained, tmp_path):
    _, report = trained
    assert min(report.scores["held_out_accuracy"], report.scores["paper_protocol_accuracy"]) > 0.9
    assert (report.scores["target_recordings_found"], report.scores["false_alarms"]) == (1, 0)
    report.save(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert f"{report.scores['held_out_accuracy']:.1%}" in page and page.count("<img") == 2


def test_labels_that_mean_nothing_score_well_only_by_the_papers_protocol():
    def tone(number):
        wave = 0.1 * np.sin(2 * np.pi * (500 + 700 * number) * np.arange(RATE_HZ) / RATE_HZ)
        return (wave + np.random.default_rng(number).normal(0, 0.001, RATE_HZ)).astype(np.float32)

    _, report = train([Clip(str(n), ("rattle", "wind")[n % 2], str(n), tone(n)) for n in range(12)])
    assert report.scores["paper_protocol_accuracy"] > 0.9
    assert report.scores["held_out_accuracy"] < 0.65


def test_the_same_seed_gives_the_same_model(trained):
    (first, first_report), (again, report) = trained, train(site())
    assert again.alarm.features == first.alarm.features and report.scores == first_report.scores
    assert np.array_equal(again.alarm.forest.threshold, first.alarm.forest.threshold)


def test_two_groups_and_a_label_with_only_one_are_enough():
    _, report = train([clip for clip in site(2) if clip.group != "birdsong1"])
    assert tables(report.sections[0])[0]["birdsong"][2] == 0  # never learnt when it is held out
    assert report.scores["target_recordings_found"] == 1


def test_too_little_sound_is_refused():
    with pytest.raises(BoltearError, match="too little sound"):
        train([take(label, number, seconds=0.1) for label in MAKERS for number in range(2)])


def test_a_false_alarm_rate_is_refused():
    with pytest.raises(BoltearError, match="needs the field recipe"):
        train(site(), replace(PAPER, false_alarms_per_hour=1))


@pytest.mark.system
def test_compare_scores_the_papers_classifiers_by_both_protocols():
    _, report = train(site(), replace(PAPER, compare=True))
    families, classifiers = tables(report.sections[-1])
    assert list(families) == ["MFCC", "WPES", "MFCC and WPES", "the best 15"]
    assert list(classifiers) == ["random forest", "naive Bayes", "KNN", "SVM", "neural network", "XGBoost"]
    assert all(len(scores) == 2 and min(scores) > 0.8 for scores in classifiers.values())


def test_compare_shows_which_family_tells_and_does_without_xgboost(monkeypatch):
    monkeypatch.setitem(sys.modules, "xgboost", None)
    rng = np.random.default_rng(0)
    rows, classes = rng.integers(-100, 100, (600, 40)).astype(np.int32), np.arange(600) % 2
    rows[:, PAPER_FEATURES.index("wpes3")] += 300 * classes
    folds = [(np.arange(400), np.arange(400, 600))]
    contests = contests_of(rows, classes, np.arange(600) // 40, folds, Shape(15, 8, 2, 30))
    section = comparison_section(PAPER_FEATURES, {"held-out groups": contests}, 15)
    families, classifiers = tables(section)
    assert families["MFCC"][0] < 0.65 and min(families["WPES"][0], families["the best 15"][0]) > 0.95
    assert "XGBoost" not in classifiers and "[compare]" in section.parts[-1]


def test_the_forest_fits_the_board_and_linux_keeps_the_published_ranges():
    assert paper_recipe._room_on(BOARDS["linux"]) == (paper_recipe.PAPER_RANGES, Limits())
    rng, board = np.random.default_rng(0), BOARDS["esp32"]
    rows, classes = rng.integers(-3000, 3000, (2000, 15)), rng.integers(8, size=2000)  # the largest trees
    ranges, limits = paper_recipe._room_on(board)
    forest = fit_forest(rows, classes, Shape(ranges.trees[1], 200, 2, 100), limits=limits)
    code = compile_mpy(forest_source(forest, 8, viper=True), "model.py", board.architecture)
    assert board.forest_bytes / 2 < len(code) <= board.forest_bytes
