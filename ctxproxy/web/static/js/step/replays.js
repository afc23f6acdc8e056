// A step's answer beside those of its replays.

import { h } from "../dom.js";
import { dollars, tokens } from "../format.js";
import { inBatches, later } from "../parts/states.js";
import { conversation, fetchFrame } from "./conversation.js";

const COLUMNS_AT_ONCE = 8;

export const replayColumns = (step) =>
  h("div.columns", inBatches([step.id, ...step.replays], (id, at) => later(() => column(id, at), "article.card.column"), COLUMNS_AT_ONCE));

async function column(id, number) {
  const frame = await fetchFrame(id);
  const facts = [frame.model, `${tokens(frame.output_tokens)} out`, frame.cost_usd != null && dollars(frame.cost_usd)];
  return [
    h("header", h("div", h("h3", number ? `Replay ${number}` : "Original"), h("p.facts", facts.filter(Boolean).join(" · ")))),
    conversation(frame),
  ];
}
