// The raw request, item by item, with what a splice changed marked. Also the three bodies, whole.

import { get } from "../api.js";
import { h } from "../dom.js";
import { counted, sum, tokens } from "../format.js";
import { inBatches, onDemand } from "../parts/states.js";
import { paged } from "../parts/text.js";

const CONTEXT_ITEMS = 3;
const MARKS = { removed: "left out", added: "put in" };
const BODIES = [["request", "Sent upstream"], ["sent", "Sent by the agent"], ["response", "Response"]];

export async function requestPane(frame) {
  const rows = await get(`frames/${frame.id}/items`);
  const [removed, added] = ["removed", "added"].map((change) => rows.filter((row) => row.change === change));
  const weight = (list) => `${counted(list.length, "item")} (about ${tokens(sum(list.map((row) => row.tokens)))} tokens)`;
  const changes = [removed.length > 0 && `left out ${weight(removed)}`, added.length > 0 && `put in ${weight(added)}`].filter(Boolean);
  const unchanged = frame.spliced ? "ctxproxy rebuilt this request, and its items say the same." : "This request went upstream as the agent sent it.";
  const summary = changes.length ? `ctxproxy ${changes.join(" and ")}.` : unchanged;
  const isLocal = frame.kind === "local";
  const bodies = BODIES.filter(([name]) => (name !== "response" || frame.complete) && (name !== "request" || !isLocal));
  return h("div.stack",
    h("p.request-summary", isLocal ? "ctxproxy answered this request itself, so nothing went upstream." : summary),
    h("div.items", runsOf(rows).map((run) => drawRun(frame, run))),
    h("h3.label", "Whole bodies"),
    h("div.items", bodies.map(([name, label]) => onDemand("details.item", label, () => jsonText(`frames/${frame.id}/${name}`)))));
}

function runsOf(rows) {
  const runs = [];
  for (const row of rows) {
    if (runs.at(-1)?.[0].change !== row.change) runs.push([]);
    runs.at(-1).push(row);
  }
  return runs;
}

function drawRun(frame, run) {
  const draw = (row) => item(frame, row);
  const inner = run.slice(CONTEXT_ITEMS, -CONTEXT_ITEMS);
  if (inner.length < CONTEXT_ITEMS) return run.map(draw);
  const label = `${counted(inner.length, "more item")}, ${MARKS[run[0].change] ?? "unchanged"}`;
  const fold = onDemand(`details.fold.${run[0].change}`, label, async () => inBatches(inner, draw));
  return [run.slice(0, CONTEXT_ITEMS).map(draw), fold, run.slice(-CONTEXT_ITEMS).map(draw)];
}

function item(frame, row) {
  const summary = [
    h("span.role", row.role),
    h("span.clip.preview", row.preview),
    MARKS[row.change] && h("span.tag", { class: row.change === "added" ? "added" : "deleted" }, MARKS[row.change]),
    h("span.size", tokens(row.tokens)),
  ];
  return onDemand(`details.item.${row.change}`, summary, () => jsonText(`frames/${frame.id}/items/${row.side}/${row.number}`));
}

async function jsonText(route) {
  const fetchPage = (offset) => get(route, { offset });
  return paged(await fetchPage(0), fetchPage);
}
