"""The demo's model, trained by the default recipe, from disk to store."""

import os
import shutil
import subprocess

import numpy as np
import pytest
import soundfile

import boltear as api
from boltear.demos import site_sounds as synthetic_sounds
from boltear.sound.events import find_events
from boltear.sound.model import SoundModel
from command import COMMAND, boltear, rows


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    return folder / "sound", rows("demo", "--out", folder)


@pytest.fixture(scope="module")
def folder(demo):
    return demo[0]


def heard(folder, sound):
    return list(find_events(SoundModel.from_model(api.load_model(folder / "model")), [sound]))


def test_the_demo_finds_every_rattle_and_nothing_else(demo):
    assert [row["result"] for row in demo[1]] == ["found"] * 6


def test_the_demo_leaves_other_files_alone(tmp_path):
    (tmp_path / "sound").mkdir()
    (tmp_path / "sound/model").write_text("mine")
    assert "not a demo's" in boltear("demo", "--out", tmp_path, status=1).stderr
    assert (tmp_path / "sound/model").read_text() == "mine"


def test_a_node_logs_exactly_what_detect_finds(folder, tmp_path):
    def essentials(events):
        return [[event[key] for key in ("start_s", "end_s", "label", "confidence")] for event in events]

    expected = essentials(rows("detect", folder / "model", folder / "scene.wav"))
    command = [*COMMAND, "emulate", "--fast", "--input", folder / "scene.wav"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as emulator:
        try:
            port = emulator.stdout.readline().strip()
            boltear("flash", folder / "model", "--port", port)
            pulls = [rows("pull", "--port", port, "--db", tmp_path / name) for name in ("a", "a", "b")]
        finally:
            emulator.terminate()
    assert len(expected) == 6
    assert list(map(essentials, pulls)) == [expected, [], expected]


def test_the_default_model_has_fifteen_features_and_fits_a_pico(folder, tmp_path):
    assert len(api.load_model(folder / "model").settings["alarm"]["features"]) == 15
    exported = api.export_model(folder / "model", tmp_path)
    assert exported.board == "pico"
    assert exported.forest_bytes <= exported.budget_bytes


def test_evaluate_scores_unheard_groups(folder):
    scores = {row["score"]: row["value"] for row in rows("evaluate", folder / "model", folder / "test")}
    assert scores["false_alarms"] == 0
    assert (scores["hits"], scores["misses"]) == (3, 0)
    assert scores["recording_accuracy"] > 0.85


def test_evaluate_counts_a_rattle_under_another_label_as_a_false_alarm(folder, tmp_path):
    shutil.copytree(folder / "test/rattle", tmp_path / "gate")
    scores = api.evaluate(folder / "model", tmp_path).scores
    assert scores["false_alarms"] >= 3
    assert "hits" not in scores


@pytest.mark.parametrize("gain", [0.06, 3])
def test_gain_does_not_change_the_events(folder, demo, gain):
    starts_s = [event.start_s for event in heard(folder, soundfile.read(folder / "scene.wav")[0] * gain)]
    assert starts_s == pytest.approx([row["start_s"] for row in demo[1]], abs=0.2)


def test_an_hour_of_rattle_from_boot_stays_detected(folder):
    takes = [soundfile.read(path, dtype="float32")[0] for path in sorted(folder.glob("test/rattle/*/*.wav"))]
    events = heard(folder, np.tile(np.concatenate(takes), 400))
    assert sum(event.end_s - event.start_s for event in events) > 0.95 * 3600


def test_brightness_alone_raises_no_alarm(folder):
    rng = np.random.default_rng(5)
    for sound in rng.normal(size=200_000), synthetic_sounds.rain(rng, 200_000):
        for bright in sound, np.diff(sound, 2):
            assert heard(folder, 0.5 * bright / np.abs(bright).max()) == []


@pytest.mark.system
def test_the_report_opens_in_a_browser(folder):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=os.environ.get("CHROMIUM", shutil.which("chromium"))
        )
        page, fetched = browser.new_page(), []
        page.on("request", lambda request: fetched.append(request.url))
        page.goto((folder / "model.html").as_uri())
        page.wait_for_function("[...document.querySelectorAll('audio')].every(a => a.duration > 1)")
        assert "simulated rattles" in page.inner_text(".verdict")
        widths = page.eval_on_selector_all("img", "images => images.map(image => image.naturalWidth)")
        assert widths
        assert min(widths) > 500
        assert [url for url in fetched if not url.startswith("data:")] == [page.url]
        browser.close()
