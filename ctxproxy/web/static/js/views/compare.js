// Forks side by side, and each replayed step beside its replays.

import { get } from "../api.js";
import { fill, h } from "../dom.js";
import { counted, dollars, refOf, shortened, tokens } from "../format.js";
import { button, choice, stateBadge } from "../parts/controls.js";
import { empty, load, onDemand } from "../parts/states.js";
import { fork, pick } from "../plan/actions.js";
import { sessionUrl, stepUrl } from "../router.js";
import { diffs } from "../step/diff.js";
import { replayColumns } from "../step/replays.js";

const LONGEST_TEXT = 1200;
let chosenPair = [];

export async function compareTab(steps, { keep }) {
  const { session } = steps;
  const forks = session.fork || steps.forks.some((each) => each.comparable) ? await get(`sessions/${session.id}/compare`) : [];
  const replayed = steps.all.filter((step) => step.replays.length).reverse();
  const forkNow = button("Fork from now", () => fork(session.id), { symbol: "fork" });
  if (!forks.length && !replayed.length) {
    return empty("Nothing to compare yet", "Fork the session to try several ideas from one point, or replay a step to see other answers.", forkNow);
  }
  return [
    forks.length > 0 && [
      h("div.page-heading", h("h2", "Forks"), h("span.facts", "Figures count from the fork point."), forkNow),
      fill(keep("forks", null, () => h("div.columns.forks")), forks.map((row) => keep(row.session, row, () => column(row)))),
      forks.length > 1 && keep("between", forks, () =>
        onDemand("details.between", "How the files of two forks differ", async () => difference(forks), { key: `between ${session.id}` })),
    ],
    replayed.map((step) => [
      h("div.page-heading", h("h2", "Replays of ", h("a", { href: stepUrl(session.id, step.id) }, `step ${refOf(step)}`))),
      keep(step.id, [step.replays, step.children.length], () => replayColumns(step)),
    ]),
  ];
}

const labelOf = (row) => row.name ?? row.session;

function column(row) {
  const facts = [
    counted(row.turns, "turn"),
    row.input_tokens != null && `${tokens(row.input_tokens)} in · ${tokens(row.output_tokens)} out`,
    row.cost_usd != null && dollars(row.cost_usd),
    row.turns > 0 && `${row.seconds} s`,
  ];
  const words = (kind, title, text) => h("section.part", { class: kind }, h("h3", title), h("div.words", shortened(text, LONGEST_TEXT)));
  return h("article.card.column", { "aria-label": labelOf(row) },
    h("header",
      h("div", h("h3", h("a", { href: sessionUrl(row.session) }, labelOf(row))), h("p.facts", facts.filter(Boolean).join(" · "))),
      row.state === "working" && stateBadge(row.state),
      button("Pick", () => pick(row.session), { symbol: "pick", "data-key": row.session })),
    h("div.conversation",
      row.turns ? words("prompt", "Prompt", row.prompt) : h("p.quiet", "Not started. Run your agent through ctxproxy in ", h("code", row.dir)),
      row.answer && words("answer", "Last answer", row.answer)),
    row.files.length ? diffs(row.files, `sessions/${row.session}/fork-diff`) : h("p.quiet", "No file changed."));
}

function difference(forks) {
  const options = forks.map((row) => [row.session, labelOf(row)]);
  const ids = forks.map((row) => row.session);
  const [first, second] = chosenPair.length && chosenPair.every((id) => ids.includes(id)) ? chosenPair : ids;
  const result = h("div");
  const form = h("form.fields", { onchange: compare }, choice("from", "From", options, first), choice("to", "To", options, second));
  function compare() {
    const { from, to } = Object.fromEntries(new FormData(form));
    chosenPair = [from, to];
    load(fill(result), async () => {
      const files = await get(`sessions/${from}/fork-diff`, { to });
      return files.length ? diffs(files, `sessions/${from}/fork-diff`, { to }) : h("p.quiet", "Their files are the same.");
    });
  }
  compare();
  return h("div.stack", form, result);
}
