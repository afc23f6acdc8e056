// The turns of a session, with dropped branches and forks beside them. The chosen turn opens into its steps.

import { get } from "../api.js";
import { fill, focusOn, h } from "../dom.js";
import { counted, refOf, tokens } from "../format.js";
import { sessionUrl, stepUrl } from "../router.js";
import { turnsOf } from "../steps.js";
import { button, lineCounts } from "./controls.js";
import { icon } from "./icons.js";
import { onDemand } from "./states.js";

const TURNS_AROUND = 20;
const STEPS_AROUND = 30;
const SHORT_BRANCH = 3;

export class Tree {
  constructor() {
    this.list = h("nav.tree", { "aria-label": "Turns" });
    this.heading = h("header");
    this.element = h("section.card.turns", this.heading, this.list);
    this.files = new Map();
    this.range = [0, 0];
  }

  show(steps, findings, chosen, pane) {
    const hasMoved = chosen?.id !== this.chosen?.id;
    Object.assign(this, { steps, chosen, pane, bloated: new Set(findings.map((each) => each.frame)) });
    this.turns = turnsOf(steps.current);
    this.through = new Set(chosen && steps.lineThrough(chosen));
    const anchor = chosen?.current ? chosen : [...this.through].findLast((step) => step.current);
    const at = Math.max(this.turns.findIndex((turn) => turn.includes(anchor)), 0);
    const isAtEdge = at <= this.range[0] || at >= this.range[1] - 1;
    if (isAtEdge && (hasMoved || !chosen || this.range[0] >= this.turns.length)) this.range = [at - TURNS_AROUND, at + TURNS_AROUND];
    this.draw();
    if (hasMoved) requestAnimationFrame(() => this.reveal());
  }

  draw() {
    const [from, to] = [Math.max(this.range[0], 0), Math.min(this.range[1], this.turns.length)];
    const widen = (label, range, firstNew) => button(label, () => {
      Object.assign(this, { range }).draw();
      if (!this.list.contains(document.activeElement)) focusOn(this.list.querySelector(`[data-key="turn ${firstNew[0].id}"]`));
    }, { class: "more" });
    fill(this.heading, h("h2", "Turns"), h("span.facts", `${counted(this.turns.length, "turn")} · ${counted(this.steps.current.length, "step")}`));
    fill(this.list,
      from > 0 ? widen("Earlier turns", [from - 2 * TURNS_AROUND, to], this.turns[from - 1]) : this.asides(null, this.steps.roots, this.steps.current[0]),
      this.line(this.turns, from, to),
      to < this.turns.length && widen("Later turns", [from, to + 2 * TURNS_AROUND], this.turns[to]));
    this.fetchFiles(from, to);
  }

  /** Scrolls this list alone: on a phone, the page must stay where it is. */
  reveal() {
    const row = this.list.querySelector("[aria-current]")?.getBoundingClientRect();
    const box = this.list.getBoundingClientRect();
    if (row && (row.top < box.top + row.height || row.bottom > box.bottom - row.height)) this.list.scrollTop += row.top - box.top - box.height / 2;
  }

  line(turns, from, to) {
    return turns.slice(from, to).map((turn, at) => {
      const next = turns[from + at + 1]?.[0];
      const compacted = this.steps.events.some((each) => each.kind === "compaction" && turn.some((step) => step.index === each.at));
      return [
        compacted && h("p.tree-event", icon("compaction"), "Compacted"),
        this.turn(turn),
        turn.map((step, number) => this.asides(step.id, step.children, turn[number + 1] ?? next)),
      ];
    });
  }

  turn(turn) {
    const [first, at] = [turn[0], turn.indexOf(this.chosen)];
    // Tab skips what the stepping keys reach, or it would take dozens of presses to get past this list.
    const tabindex = first.current && -1;
    const row = h("a.turn", { href: this.url(first), class: at >= 0 && "open", "data-key": `turn ${first.id}`, title: first.prompt, tabindex },
      h("span.number", { class: turn.some((step) => this.bloated.has(step.id)) && "bloated" }, first.step === 1 ? first.turn : refOf(first)),
      h("span.clip", first.prompt ?? summaryOf(first)),
      lineCounts(this.files.get(filesKey(turn)) ?? []),
      h("span.size", turn.at(-1).context_tokens != null && tokens(turn.at(-1).context_tokens)));
    if (at < 0) return row;
    const [from, to] = [Math.max(at - STEPS_AROUND, 0), at + STEPS_AROUND];
    const beyond = (step, label) => step && h("a.step.quiet", { href: this.url(step) }, label);
    return [row, h("div.steps", beyond(turn[from - 1], "Earlier steps"), turn.slice(from, to).map((step) => this.step(step)), beyond(turn[to], "Later steps"))];
  }

  step(step) {
    const tags = [
      this.bloated.has(step.id) && ["bloat", "bloat"],
      step.outcome === "failed" && ["deleted", "failed"],
      step.changed_files && ["", "files"],
      step.subagents.length > 0 && ["", "subagent"],
      step.replays.length > 0 && ["accent", counted(step.replays.length, "replay")],
      ...step.marks.map((name) => ["accent", name]),
    ];
    return h("a.step", { href: this.url(step), title: summaryOf(step), "data-key": step.id, ...(step === this.chosen ? { "aria-current": "step" } : { tabindex: -1 }) },
      h("span.ref", refOf(step)),
      h("span.clip", summaryOf(step)),
      tags.filter(Boolean).map(([tone, text]) => h("span.tag", { class: tone }, text)));
  }

  /** What else starts after a step, beside the step that `follows` it on this line. */
  asides(parent, children, follows) {
    const [forks, notes] = [this.steps.forks, this.steps.notes].map((list) => list.filter((each) => each.parent === parent));
    return [
      children.filter((child) => child !== follows).map((first) => this.branch(first)),
      notes.map(({ text }) => onDemand("details.note", "Note for the model", async () => h("p.words", text), { key: `note ${parent} ${text}` })),
      forks.map((fork) =>
        h("a.tree-fork", { href: sessionUrl(fork.session) }, icon("fork"), h("strong", fork.name ?? fork.session), h("span.clip", fork.prompt ?? "not started"))),
    ];
  }

  branch(first) {
    const line = this.steps.lineFrom(first);
    const turns = turnsOf(line);
    const at = Math.max(turns.findLastIndex((turn) => turn.some((step) => this.through.has(step) && step.index <= this.chosen.index)), 0);
    const [from, to] = this.through.has(first) ? [Math.max(at - TURNS_AROUND, 0), at + TURNS_AROUND] : [0, SHORT_BRANCH];
    return h("div.branch",
      h("p.tree-event", icon("rewind"), `Dropped: ${counted(line.length, "step")}`),
      this.line(turns, from, to),
      turns[to] && h("a.step.quiet", { href: this.url(turns[to][0]) }, counted(turns.length - to, "more turn")));
  }

  url(step) {
    return stepUrl(this.steps.session.id, step.id, this.pane === "replays" ? null : this.pane);
  }

  /** Counting changed lines is the slow part of a log, so it is asked only for the turns that are drawn. */
  async fetchFiles(from, to) {
    const { turns } = this;
    const isWanted = (turn, at) => at >= from && at < to && turn.some((step) => step.changed_files) && !this.files.has(filesKey(turn));
    const [first, last] = [turns.findIndex(isWanted), turns.findLastIndex(isWanted)];
    if (first < 0) return;
    const wanted = turns.slice(first, last + 1);
    for (const turn of wanted) this.files.set(filesKey(turn), []);
    const page = { offset: turns.length - last - 1, limit: wanted.length };
    const rows = await get(`sessions/${this.steps.session.id}/log`, page).catch(() => []);
    const found = new Map(rows.map((row) => [row.frame, row.files]));
    for (const turn of wanted) this.files.set(filesKey(turn), found.get(turn[0].id) ?? []);
    this.draw();
    // The log counts from its newest turn, so news in between shifts it. What was missed is asked for with that news.
    for (const turn of wanted) if (!found.has(turn[0].id)) this.files.delete(filesKey(turn));
  }
}

const filesKey = (turn) => `${turn.at(-1).id} ${turn.at(-1).changed_files}`;

export function summaryOf(step) {
  if (step.outcome === "pending") return "Waiting for the model…";
  if (step.outcome === "unseen") return "Not recorded";
  if (step.outcome === "failed" && !step.calls.length) return "No answer";
  const [call, ...more] = step.calls;
  return call ? `${call.name} ${call.target}${more.length ? ` and ${more.length} more` : ""}` : "Answer";
}
