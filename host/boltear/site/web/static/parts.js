// Pieces that several pages show.

import { h } from "./dom.js";
import { ago, count, duration, joined, level, moment, when } from "./words.js";

export const STATES = {
  alarm: ["urgent", "Alarm"],
  loose: ["warning", "Loose"],
  unmarked: ["plain", "Unmarked"],
  fixed: ["ok", "Fixed"],
  test: ["plain", "Test"],
  harmless: ["plain", "Harmless"],
};
const ALERTS = {
  alarm: ["urgent", "Alarm"],
  quiet: ["urgent", "Quiet"],
  fault: ["warning", "Fault"],
  lost: ["warning", "Records lost"],
  recovered: ["ok", "Recovered"],
};

export const badge = ([tone, text]) => h(`span.badge.${tone}`, text);
export const nodeLink = (id, name) => (id ? h("a.name", { href: `/nodes/${encodeURIComponent(id)}` }, name) : h("span.name", name));
export const findingLink = (id) => h("a.nowrap", { href: `/findings/${id}` }, `Finding ${id}`);
export const modelName = (model) => (model.name ?? model.digest);
export const field = (title, control) => h("label.field", h("span", title), control);
export const commas = (items) => items.map((item, place) => [place > 0 && ", ", item]);

export function entitle(text) {
  document.title = `${text} · boltear`;
}

export const list = (items, otherwise) =>
  items.length ? h("div.card.flush", h("ul.list", items)) : h("div.card.empty", otherwise);

export const facts = (entries) =>
  h("dl.facts", Object.entries(entries).map(([title, value]) => (value ? [h("dt", title), h("dd", value)] : null)));

/** It stays focusable while it cannot be used, so that the keyboard does not lose its place. */
export function button(spec, title, onclick, isUsable = true) {
  const press = (event) => (isUsable ? onclick?.(event) : event.preventDefault());
  return h(spec, { onclick: press, type: onclick ? "button" : "submit", "aria-disabled": !isUsable && "true" }, title);
}

export const choices = (title, options, chosen, choose) =>
  h(
    "div.switch",
    { role: "group", "aria-label": title },
    options.map(([value, text]) =>
      h("button", { type: "button", "aria-pressed": String(value === chosen), onclick: () => choose(value) }, text),
    ),
  );

export function confirmed(question, consequence, action) {
  const buttons = h("form.row", { method: "dialog" }, h("button", { autofocus: true }, "Cancel"), h("button.primary", { value: "yes" }, action));
  const dialog = h("dialog", { "aria-labelledby": "question" }, h("h2", { id: "question" }, question), h("p", consequence), buttons);
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      dialog.remove();
      resolve(dialog.returnValue === "yes");
    };
  });
}

/** Something that a person starts: whether it is under way, and what came of it. */
export class Action {
  isBusy = false;
  #said = null;

  constructor(draw) {
    this.draw = draw;
  }

  /** `work` may return a sentence to show. */
  async run(work) {
    if (this.isBusy) return;
    [this.isBusy, this.#said] = [true, null];
    this.draw();
    try {
      this.#said = ["ok", await work()];
    } catch (error) {
      this.#said = ["urgent", error.message];
    }
    this.isBusy = false;
    this.draw();
  }

  /** A form's handler. `work` gets its fields, and the form. */
  submit(work) {
    return (event) => {
      event.preventDefault();
      this.run(() => work(Object.fromEntries(new FormData(event.target)), event.target));
    };
  }

  get outcome() {
    const [tone, text] = this.#said ?? [];
    return h("div", { role: "status", "data-key": "outcome" }, text && h(`p.said.${tone}`, text));
  }
}

export function reasons(node, most = Infinity) {
  const shown = node.reasons.slice(0, most).map((reason) => {
    const href = reason.finding && `/findings/${reason.finding}`;
    const time = reason.time && [" · ", h("time", { datetime: reason.time }, ago(reason.time))];
    return h(`${href ? "a" : "span"}.badge.${reason.level}`, { href, "data-key": href }, reason.text, time);
  });
  const more = node.reasons.length - shown.length;
  return h("div.reasons", shown.length ? shown : badge(node.retired ? ["plain", "Retired"] : ["ok", "Listening"]), more > 0 && h("span.faint", `and ${more} more`));
}

export function hearing(node) {
  if (node.busy) return h("span.faint", node.busy[0].toUpperCase() + node.busy.slice(1));
  if (node.hears) return h("span.faint.hears", `${node.hears.label}, ${duration(node.hears.seconds)}`);
  return h("span.faint", node.listening && (node.answers ? level(node.level_dbfs) : ago(node.contact)));
}

export function alertItem(alert, { withNode = false, withFinding = true } = {}) {
  const measured = alert.kind === "alarm" && alert.finding;
  const text = measured
    ? `${duration(alert.rattle_s)} of ${alert.faint ? "faint " : ""}${alert.label} in ${count(alert.events, "event")}${alert.repeat ? " since its last alarm" : ""}`
    : alert.kind === "quiet" ? "It stopped answering" : alert.message;
  return h(
    "li",
    { "data-key": alert.id },
    h("div.row", h("span", badge(ALERTS[alert.kind] ?? ["plain", alert.kind]), " ", withNode && nodeLink(alert.node_id, alert.node)), h("span.faint", when(alert))),
    h("p.faint", measured && withFinding && [findingLink(alert.finding), ": "], text),
  );
}

export function findingItem(finding) {
  const { mark } = finding;
  return h(
    "li",
    { "data-key": finding.id },
    h(
      "div.row",
      h("span", findingLink(finding.id), " at ", commas(finding.nodes.map((node) => nodeLink(node.id, node.name)))),
      badge(finding.is_back && finding.state !== "alarm" ? ["warning", "Heard again"] : STATES[finding.state]),
    ),
    h("p.faint", joined(finding.last ? `Last heard ${ago(finding.last)}` : "Still going on", finding.alarms && count(finding.alarms, "alarm"))),
    mark?.note && h("p.note", mark.note, h("span.faint", ` (${mark.by})`)),
  );
}
