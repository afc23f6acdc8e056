// What filled the window in one call, counted from the request itself.

import { get } from "../api.js";
import { h } from "../dom.js";
import { capital, counted, percent, tokens } from "../format.js";
import { meter } from "../parts/controls.js";
import { inBatches } from "../parts/states.js";

const ROWS_AT_ONCE = 8;

export async function contextPane(session, frame) {
  const context = await get(`sessions/${session}/context`, { ref: frame.id });
  const row = (label, size) =>
    h("div.share", h("span.clip", { title: label }, label), meter(size / context.tokens), h("span", tokens(size)), h("span.quiet", percent(size / context.tokens)));
  const section = (title, rows, label) =>
    rows.length > 0 && h("section", h("h3.label", title), inBatches(rows, (each) => row(label(each), each.tokens), ROWS_AT_ONCE));
  const ofWindow = context.window ? `, ${percent(context.window_share)} of the window` : "";
  return h("div.stack",
    section(`${context.estimated ? "About " : ""}${tokens(context.tokens)} tokens${ofWindow}`, context.parts, (part) => capital(part.label)),
    section("Largest results", context.results, (result) => `${result.tool} ${result.target}`),
    section("Tools that were never called", context.unused_tools, (each) => `${each.server ?? "The agent's own"}: ${counted(each.tools.length, "tool")}`));
}
