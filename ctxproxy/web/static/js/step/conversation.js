// What was said in one frame: the prompt, thinking, the answer, and each call with its result.

import { get } from "../api.js";
import { h } from "../dom.js";
import { counted } from "../format.js";
import { inBatches, later, onDemand } from "../parts/states.js";
import { paged } from "../parts/text.js";
import { stepUrl } from "../router.js";

const FIRST_PAGE = 1200;
const SUBAGENT_CALLS_AT_ONCE = 10;

export const fetchFrame = (id, q) => get(`frames/${id}`, { clip: FIRST_PAGE, q });

export function conversation(frame) {
  const text = (number, name) => paged(frame.parts[number], (offset) => get(`frames/${frame.id}/parts/${number}`, { offset }), { name });
  const parts = frame.parts.map((part, number) => {
    if (part.kind === "result") return null;
    if (part.kind !== "call") return h("section.part", { class: part.kind }, h("h3", part.title), text(number, "div.words"));
    const result = frame.parts[number + 1]?.kind === "result" && frame.parts[number + 1];
    return h("section.part.call",
      h("div.call-input", { class: part.text.includes("\n") && "long" }, h("h3", part.title.replace(/^Call /, "")), text(number, "pre.text")),
      result ? h("div.call-result", { "aria-label": "Result" }, text(number + 1, "pre.text")) : h("p.no-result", frame.kind === "replay" ? "Not run." : "No result has come back."));
  });
  return h("div.conversation",
    parts,
    frame.error && h("div.notice.error", h("p", `The call failed (${frame.status ?? "no answer"}): ${frame.error}`)),
    !frame.complete && !frame.error && h("p.quiet", "The model has not answered yet."),
    frame.subagent_frames.length > 0 && subagents(frame));
}

function subagents(frame) {
  const call = (id, at) =>
    h("div.subagent-call", h("a", { href: stepUrl(frame.session, id) }, `Call ${at + 1}`), later(async () => conversation(await fetchFrame(id))));
  const draw = async () => inBatches(frame.subagent_frames, call, SUBAGENT_CALLS_AT_ONCE);
  return onDemand("details.subagents", `Subagents made ${counted(frame.subagent_frames.length, "call")}`, draw, { key: `subagents ${frame.id}` });
}
