import { get, post, send } from "./api.js";
import { chart, periods } from "./chart.js";
import { h } from "./dom.js";
import { live } from "./live.js";
import { Action, alertItem, button, confirmed, entitle, facts, findingItem, findingLink, hearing, list, modelName, reasons } from "./parts.js";
import { ago, duration, joined, level, moment, when } from "./words.js";

const LISTEN_S = 5;
const HOW = { flash: "flashed", rollback: "rolled back to", found: "found running" };
const path = location.pathname.slice(1);
let days = 7;
let history, sound;

const page = live({ load, view, everyMs: 1500 });
const listening = new Action(page.draw);
const retiring = new Action(page.draw);

/** Its level is asked for often, and its history only when there is news. */
async function load() {
  const node = await get(path);
  const stamp = JSON.stringify([days, node.events[0], node.alerts[0], node.reasons, Math.floor(Date.now() / 30_000)]);
  if (stamp !== history?.stamp) {
    const query = new URLSearchParams({ node: node.id, limit: 12 });
    const [timeline, { findings }] = await Promise.all([get(`${path}/timeline?days=${days}`), get(`findings?${query}`)]);
    history = { stamp, timeline, findings };
  }
  return { node, ...history };
}

function view({ node, timeline, findings }, pulse) {
  entitle(node.name);
  function choose(chosen) {
    days = chosen;
    page.refresh();
  }
  return [
    h("h1", node.name),
    h("div.row.spread", reasons(node, 6)),
    h("section.card", h("div.row.spread", h("h2", "Timeline"), periods(days, choose)), chart(timeline)),
    h("div.columns.even", h("div", listen(node, pulse), model(node)), health(node)),
    h(
      "div.columns.even",
      h("section", h("h2", "Findings"), list(findings.map(findingItem), "No sound has been heard more than once."), h("h2", "Latest events"), list(node.events.slice(0, 6).map(eventItem), findings.length ? "Only faint ones, which its findings count." : "None so far.")),
      h("section", h("h2", "Latest alerts"), list(node.alerts.slice(0, 8).map((alert) => alertItem(alert)), "None so far.")),
    ),
  ];
}

function listen(node, pulse) {
  const record = () =>
    listening.run(async () => {
      const wav = await (await send(`${path}/listen?loud=true`, { seconds: LISTEN_S })).blob();
      URL.revokeObjectURL(sound);
      sound = URL.createObjectURL(wav);
    });
  const hint = !pulse.follows
    ? "This server follows no nodes, so it cannot reach this one."
    : node.answers || listening.isBusy
      ? `Records ${LISTEN_S} s, in which the node detects nothing. The sound plays turned up, and is not stored.`
      : "The node does not answer.";
  return h(
    "section.card",
    button("button.primary.fill", listening.isBusy ? "Recording…" : "Listen now", record, node.answers && !listening.isBusy),
    sound && h("audio", { src: sound, controls: true, autoplay: true, "aria-label": "What the node heard" }),
    listening.outcome,
    h("p.faint", hint),
  );
}

const model = (node) =>
  h(
    "section.card",
    h("div.row.spread", h("h2", "Model"), h("a", { href: "/models" }, "Change")),
    facts({ Runs: node.model ? modelName(node.model) : "None is known", Digest: node.model?.name && node.model.digest, "Listens for": node.label }),
    node.model_changes.slice(0, 4).map((change) => h("p.faint", `${moment(change.time)}: ${HOW[change.how]} ${change.name ?? change.model ?? "no model"}`)),
  );

function health(node) {
  const { board, settings = {}, uptime_s, free_bytes, last_crash, keeps_clips } = node.device ?? {};
  return h(
    "section.card",
    h("h2", "Health"),
    facts({
      [node.answers ? "State" : "State then"]: node.state,
      Hears: node.answers && node.listening && hearing(node),
      "Last contact": `${moment(node.contact)} (${ago(node.contact)})`,
      "On for": uptime_s && duration(uptime_s),
      Board: joined(board, settings.microphone, settings.gain_db && `gain ${settings.gain_db} dB`),
      Clips: node.device && (keeps_clips ? "Kept" : "Not kept"),
      "Free memory": free_bytes && `${Math.round(free_bytes / 1024)} kB`,
      "Last crash": last_crash,
      Port: node.port,
      "Hardware id": node.id,
    }),
    node.may_retire && h("p", button("button", "Retire this node", () => retiring.run(() => retire(node)))),
    retiring.outcome,
  );
}

async function retire(node) {
  const consequence = "Do this if it has been taken down or replaced. Its silence no longer counts, and its history stays. It returns if it ever answers again.";
  if (!(await confirmed(`Retire ${node.name}?`, consequence, "Retire"))) return;
  await post(`${path}/retirement`);
  await page.refresh();
}

const eventItem = (event) =>
  h(
    "li",
    { "data-key": `${event.epoch} ${event.seq}` },
    h("div.row", h("span", joined(`${duration(event.end_s - event.start_s)} of ${event.label}`, level(event.level_dbfs))), h("span.faint", when(event), event.finding && [" · ", findingLink(event.finding)])),
  );
