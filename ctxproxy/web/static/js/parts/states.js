// What stands in for content that is absent, on its way, or failed.

import { fill, h } from "../dom.js";
import { button, prose } from "./controls.js";

export const empty = (title, advice, ...rest) => h("div.empty", h("h2", title), h("p", prose(advice)), rest);

export const problem = (error, retry) =>
  h("div.notice.error", { role: "alert" }, h("p", prose(error.message)), retry && button("Try again", retry));

export const loading = (label = "Loading…") => h("p.loading", label);

/** Fills an element with what `draw` resolves to. The old content stays until then, and a later call wins. */
export async function load(element, draw) {
  const ticket = (element.ticket = Symbol());
  if (!element.hasChildNodes()) fill(element, loading());
  element.setAttribute("aria-busy", "true");
  const content = await draw().catch((error) => problem(error, () => load(element, draw)));
  if (element.ticket !== ticket) return;
  element.removeAttribute("aria-busy");
  fill(element, content);
}

export function later(draw, name = "div") {
  const element = h(name);
  load(element, draw);
  return element;
}

/** A <details> whose content is fetched when it is first opened. */
export function onDemand(name, summary, draw, open = false) {
  const content = h("div");
  const details = h(name, { open, ontoggle: () => details.open && !content.ticket && load(content, draw) }, h("summary", summary), content);
  return details;
}

/** The first rows of a long list, and a button for each further batch. */
export function inBatches(rows, draw, size = 100, start = 0) {
  const left = rows.length - start - size;
  const showMore = () => more.replaceWith(...inBatches(rows, draw, size, start + size));
  const more = left > 0 && button(`Show more (${left.toLocaleString("en")} left)`, showMore, { class: "more" });
  return [...rows.slice(start, start + size).map((row, at) => draw(row, start + at)), ...(more ? [more] : [])];
}
