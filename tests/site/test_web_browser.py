"""The pages in Chromium, on emulated nodes."""

import os
import shutil
import threading
import time
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

import boltear
from boltear.demos.live_site import demo_site
from boltear.site.fleet import Fleet
from boltear.site.web.server import Server
from scripted_node import ScriptedNode, signs
from site_rig import Joint, write_scene
from tiny_sound import tiny_model
from web_rig import ANY_PORT, HOSTILE, PASSWORD, serving, write_gusts

pytestmark = pytest.mark.system


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=os.environ.get("CHROMIUM", shutil.which("chromium")))


@pytest.fixture
def page(browser):
    """A phone's. A script's error, or anything that the content security policy blocks, fails the test."""
    with browser.new_page(viewport={"width": 360, "height": 740}) as page:
        faults = []
        page.set_default_timeout(60_000)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda said: "Content Security" in said.text and faults.append(said.text))
        yield page
    assert not faults


def tab_to(page, target):
    target.wait_for()
    for _ in range(60):
        if target.evaluate("element => element === document.activeElement"):
            return
        page.keyboard.press("Tab")
    raise AssertionError(f"the keyboard never reaches {target}")


def press(page, role, name, key="Enter"):
    tab_to(page, page.get_by_role(role, name=name).last)
    page.keyboard.press(key)


def see(page, text):
    page.get_by_text(text).first.wait_for()
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def plays(page):
    """Returns the sound's length."""
    script = "a => new Promise(done => (a.ontimeupdate = () => a.currentTime > 0 && done(a.duration)))"
    return page.locator("audio").evaluate(script)


def test_from_an_alarm_to_a_marked_finding_by_keyboard(page, tmp_path, db):
    with (
        Joint(tmp_path, HOSTILE).start() as joint,
        Server(db, fleet=Fleet([joint.port], db), listen=ANY_PORT, password=PASSWORD) as server,
    ):
        fetched = []
        page.on("request", lambda request: fetched.append(request.url))
        page.goto(server.url)
        page.get_by_label("Your name").press_sequentially("Engineer")
        page.keyboard.press("Tab")
        page.keyboard.type(f"{PASSWORD}\n")
        see(page, HOSTILE)
        joint.cut_power()
        joint.start(write_gusts(tmp_path / "a.wav"))
        press(page, "link", "Alarm: rattle")
        press(page, "button", "Play")
        assert plays(page) > 0.8
        assert page.locator(".spectrogram img").evaluate(
            "image => image.decode().then(() => image.naturalWidth)"
        )
        press(page, "radio", "Loose", "Space")
        page.keyboard.press("Tab")
        page.keyboard.type(HOSTILE)
        boltear.mark(1, "test", db, note="from elsewhere")
        see(page, "from elsewhere")  # an update leaves the typing alone
        page.keyboard.type(" at 18 m")
        press(page, "button", "Save verdict")
        see(page, "Marked loose")
        assert boltear.stored_findings(db)[0].marks[-1][:3] == ("loose", "Engineer", f"{HOSTILE} at 18 m")
        for link, text in ("Findings", f"{HOSTILE} at 18 m"), ("Report", HOSTILE), ("Site", "Loose, not yet"):
            press(page, "link", link)
            page.wait_for_url(f"**/{link.lower().removeprefix('site')}")
            see(page, text)
        assert all(url.startswith(server.url) and not url.endswith("/x") for url in fetched)


def test_a_rollout_and_a_rollback_by_keyboard(page, tmp_path, db):
    old, new = tiny_model(), tiny_model(seed=1)
    new.save(tmp_path / "spring.model")
    with (
        Joint(tmp_path, "leg A").start() as first,
        Joint(tmp_path, "leg B").start() as second,
        Joint(tmp_path, "leg C").start() as third,
        Server(db, fleet=Fleet([first.port, second.port, third.port], db), listen=ANY_PORT) as server,
    ):

        def running():
            return [boltear.status(joint.port).identity.model for joint in (first, second)]

        page.goto(f"{server.url}/models")
        see(page, "On 3 nodes")
        page.get_by_label("Add a model file").set_input_files(tmp_path / "spring.model")
        press(page, "button", "Add")
        see(page, "spring.model is in the store")
        page.get_by_label("Model to roll out").select_option(label="spring.model")
        for name in "ABC":
            press(page, "checkbox", f"leg {name}", "Space")
        press(page, "button", "Roll out")
        page.keyboard.press("Escape")
        page.get_by_role("dialog").wait_for(state="detached")
        assert page.request.get(f"{server.url}/api/models").json()["rollout"] is None
        third.cut_power()
        press(page, "button", "Roll out")
        see(page, "Give spring.model to 3 nodes?")
        press(page, "button", "Roll out")
        see(page, "Rollout of spring.model has finished: 2 of 3 done · 1 failed")
        assert running() == [new.digest] * 2
        press(page, "button", "Roll back")
        see(page, "Roll back 3 nodes?")
        press(page, "button", "Roll back")
        see(page, "Rollback has finished: 2 of 3 done")
        assert running() == [old.digest] * 2


def test_listen_now(page, tmp_path, db):
    with (
        Joint(tmp_path, "leg A").start(write_scene(tmp_path / "a.wav", 90), fast=False) as joint,
        Server(db, fleet=Fleet([joint.port], db), listen=ANY_PORT) as server,
    ):
        page.goto(server.url)
        press(page, "link", "leg A")
        see(page, "Records 5 s")
        press(page, "button", "Listen now")
        assert plays(page) == pytest.approx(5, abs=0.1)
        press(page, "button", "Year")
        page.get_by_role("button", name="Year", pressed=True).wait_for()


def test_an_empty_site_an_alarm_and_a_lost_server(page, db, call_on, tmp_path):
    node = ScriptedNode("leg A", time.time() - 30)
    with serving("--db", db, "--port", tmp_path / "no port") as (_, url):
        page.goto(url)
        see(page, "No node has answered")
    with serving("--db", db, "--store-only") as (process, url):
        for path, text in [
            ("/findings", "No sound has been heard"),
            ("/findings/9", "has no finding 9"),
            ("/models", "No model yet"),
            ("/report", "No listening is known"),
            ("/absent", "That did not open"),
            ("/", "No nodes yet"),
        ]:
            page.goto(url + path)
            see(page, text)
        node.rattle(12, signs=signs(1))
        call_on(node)
        page.get_by_text("Alarm: rattle").wait_for(timeout=4000)  # sooner than the page reloads unprompted
        assert page.title().startswith("(1)")
        process.kill()
        see(page, "The server does not answer. This is the site as it was")


def test_wind_is_imported_and_the_report_downloaded(page, db, node, call_on, tmp_path):
    node.listen(3600)
    node.rattle(12)
    node.listen(9 * 3600)
    call_on(node)
    (tmp_path / "w.csv").write_text("time,wind\n" + "".join(f"2026-01-01 {h}:00,20\n" for h in range(9)))
    with Server(db, listen=ANY_PORT, timezone="UTC") as server:
        page.goto(f"{server.url}/report?month=2026-01")
        tab_to(page, page.get_by_text("Import wind speeds"))
        page.keyboard.press("Enter")
        page.get_by_label("File").set_input_files(tmp_path / "w.csv")
        page.get_by_role("button", name="Import").click()
        see(page, "w.csv: does not state the unit")
        page.get_by_label("Unit").select_option("knots")
        page.get_by_role("button", name="Import").click()
        see(page, "Stored 9 readings")
        with page.expect_download() as download:
            press(page, "link", "Download")
        download.value.save_as(tmp_path / "sent.html")
    page.goto((tmp_path / "sent.html").as_uri())
    see(page, "Windiest hour, up to 10 m/s")


def test_another_site_can_neither_read_nor_act(browser, db, node, call_on, tmp_path):
    node.rattle(12)
    call_on(node)
    (tmp_path / "other").mkdir()
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "other")
    with (
        Server(db, listen=ANY_PORT) as server,
        HTTPServer(("127.0.0.1", 0), handler) as other,
        browser.new_page() as page,
    ):
        threading.Thread(target=other.serve_forever, daemon=True).start()
        page.goto(f"http://127.0.0.1:{other.server_port}")
        outcomes = page.evaluate(
            """url => Promise.allSettled([
                fetch(`${url}/api/site`),
                fetch(`${url}/api/findings/1/marks`, {
                    method: "POST", mode: "no-cors", body: new Blob(['{"verdict": "harmless"}']),
                }),
                Object.assign(new Image(), {src: `${url}/static/icon.svg`}).decode(),
            ]).then(all => all.map(each => each.status))""",
            server.url,
        )
        assert outcomes == ["rejected"] * 3 and not boltear.stored_findings(db)[0].marks
        page.evaluate("url => { location.href = `${url}/findings/1`; }", server.url)
        page.get_by_text("Finding 1 at leg A").wait_for()
        page.close()
        other.shutdown()


def test_the_demo(page, tmp_path):
    tiny_model().save(tmp_path / "sound/model")
    with demo_site(tmp_path, listen=ANY_PORT) as server:
        page.goto(server.url)
        see(page, "Quiet: it does not answer")
        # The oldest alarm is the history's. This small model may by now have raised one on the live wind.
        page.get_by_role("listitem").filter(has_text="T1/leg A").get_by_text("Alarm: rattle").last.click()
        press(page, "button", "Play")
        assert plays(page) > 1.4
        page.goto(f"{server.url}/models")
        press(page, "button", "Compare")
        see(page, "Harmless sounds")
        page.goto(server.url)
        press(page, "link", "T3/guy anchor")
        press(page, "button", "Retire this node")
        see(page, "Retire T3/guy anchor?")
        press(page, "button", "Retire")
        see(page, "Retired")
