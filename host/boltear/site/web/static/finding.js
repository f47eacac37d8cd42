import { get, post } from "./api.js";
import { chart, periods } from "./chart.js";
import { h } from "./dom.js";
import { live } from "./live.js";
import { Action, STATES, alertItem, badge, button, commas, entitle, facts, field, list, nodeLink } from "./parts.js";
import { ago, count, duration, joined, level, moment, when } from "./words.js";

const VERDICTS = { loose: "A real fault", harmless: "A chime, a bird", fixed: "It is mended", test: "We staged it" };
const TRENDS = {
  new: "New this week",
  rising: "Rising this week",
  falling: "Falling this week",
  steady: "Steady",
  silent: "Silent for a week",
};
const path = location.pathname.slice(1);
let days = 30;
let clipId, verdict;
let isPlaying = false;

const page = live({ load, view });
const marking = new Action(page.draw);
const playing = new Action(page.draw);

async function load() {
  const [finding, trend] = await Promise.all([get(path), get(`${path}/trend?days=${days}`)]);
  return { finding, trend };
}

function view({ finding, trend }) {
  entitle(`Finding ${finding.id}`);
  const [loudest] = finding.heard_at;
  const isBack = finding.is_back && [["warning", `Back after ${finding.verdict}`]];
  function choose(chosen) {
    days = chosen;
    page.refresh();
  }
  return [
    h("div.row", h("h1", `Finding ${finding.id} at `, nodeLink(loudest.id, loudest.name)), [STATES[finding.state], ...(isBack || [])].map(badge)),
    h("p.faint", joined(`Last heard ${ago(finding.last)}`, TRENDS[finding.trend], count(finding.alarms, "alarm"))),
    h("div.columns", player(finding), form(finding)),
    h("section.card", h("div.row.spread", h("h2", "Trend"), periods(days, choose)), chart(trend)),
    h(
      "div.columns.even",
      h("section", h("h2", "What is known"), h("div.card", details(finding)), h("h2", "Verdicts"), list(finding.marks.map(markItem).reverse(), "Nobody has marked it.")),
      h("section", h("h2", "Latest alarms"), list(finding.newest_alarms.map((alarm) => alertItem(alarm, { withNode: true, withFinding: false })), "It has raised none.")),
    ),
  ];
}

function player(finding) {
  const clips = finding.newest_clips;
  if (!clips.length) {
    const cause = finding.kind === "unsigned" ? "Its node runs a boltear that keeps none. Flash it again." : "One arrives a few seconds after the sound, unless clips are turned off on its node.";
    return h("section.card.empty", { "data-key": "silent" }, h("h2", "No clip"), h("p", cause));
  }
  if (!clips.some((clip) => clip.id === clipId)) clipId = clips[0].id;
  const audio = () => document.querySelector("audio");
  function onchange(event) {
    [clipId, isPlaying] = [Number(event.target.value), false];
    page.draw();
  }
  function follow() {
    isPlaying = !audio().paused;
    page.draw();
    movePlayhead(audio());
  }
  const toggle = () => (isPlaying ? audio().pause() : playing.run(() => audio().play()));
  const title = (clip) => joined(when(clip), level(clip.level_dbfs), finding.heard_at.length > 1 && clip.node);
  return h(
    "section.card",
    { "data-key": "player", "aria-label": "Clips" },
    h(
      "figure.spectrogram",
      h("img", { src: `/api/clips/${clipId}.png`, alt: "The clip's spectrogram" }),
      h("span.top", "10 kHz"), h("span.middle", "5"), h("span.bottom", "0"), h("span.end", "about 1.5 s"),
      h("div.playhead"),
    ),
    h("audio", { src: `/api/clips/${clipId}.wav?loud=true`, preload: "auto", onplay: follow, onpause: follow }),
    h(
      "div.row.player",
      button("button.primary", isPlaying ? "Pause" : "Play", toggle),
      h("select", { "aria-label": "Clip", onchange }, clips.map((clip) => h("option", { value: clip.id, selected: clip.id === clipId, "data-key": clip.id }, title(clip)))),
    ),
    playing.outcome,
    h("p.faint", "A loose part is a quick, uneven metallic chatter. Clips play turned up. ", h("a.nowrap", { href: `/api/clips/${clipId}.wav`, download: `finding-${finding.id}-clip-${clipId}.wav` }, "Save as recorded")),
  );
}

function movePlayhead(audio) {
  document.querySelector(".playhead").style.left = audio.ended ? "" : `${(100 * audio.currentTime) / audio.duration}%`;
  if (!audio.paused) requestAnimationFrame(() => movePlayhead(audio));
}

function form(finding) {
  const onsubmit = marking.submit(async (fields, element) => {
    const marked = await post(`${path}/marks`, fields);
    element.reset();
    verdict = undefined;
    await page.refresh().catch(() => {}); // the mark is stored, whatever becomes of this
    return `Marked ${marked.verdict}. ${marked.effect}`;
  });
  function onchange(event) {
    verdict = event.target.value;
    page.draw();
  }
  const option = ([value, hint]) =>
    h("label", h("input", { type: "radio", name: "verdict", value, required: true, onchange }), h("span", h("strong", STATES[value][1]), h("small", hint)));
  return h(
    "form.card",
    { onsubmit },
    h("h2", { id: "question" }, "What is it?"),
    h("fieldset.verdicts", { "aria-labelledby": "question" }, Object.entries(VERDICTS).map(option)),
    h("p.faint", finding.effects[verdict]),
    field("Note", h("textarea", { name: "note", rows: 2, maxlength: 2000, placeholder: "Which bolt, or what made the sound" })),
    button("button.primary.fill", marking.isBusy ? "Saving…" : "Save verdict", null, !marking.isBusy),
    marking.outcome,
  );
}

const details = (finding) =>
  facts({
    "Heard at": commas(finding.heard_at.map((node) => [nodeLink(node.id, node.name), node.level_dbfs !== null && ` (${level(node.level_dbfs)})`])),
    First: moment(finding.first),
    Last: moment(finding.last),
    "In all": `${duration(finding.rattle_s)} of ${finding.label}, in ${count(finding.events, "event")}${finding.faint_events ? ` (${finding.faint_events} faint)` : ""}`,
    Confidence: finding.confidence && `Up to ${finding.confidence.toFixed(2)}`,
    Model: finding.model,
    Kind: { toneless: "All sound without resonances at its node", unsigned: "Events without a signature, which may be any sound" }[finding.kind],
  });

const markItem = (mark) =>
  h("li", h("div.row", badge(STATES[mark.verdict]), h("span.faint", `${mark.by}, ${moment(mark.time)}`)), mark.note && h("p.note", mark.note));
