// What stands in for content that is absent, on its way, or failed.

import { fill, focusOn, h } from "../dom.js";
import { grouped } from "../format.js";
import { button, prose } from "./controls.js";

export const empty = (title, advice, ...rest) => h("div.empty", h("h2", title), h("p", prose(advice)), rest);

export const problem = (error, retry) =>
  h("div.notice.error", { role: "alert" }, h("p", { class: error.message.includes("\n") && "report" }, prose(error.message)), retry && button("Try again", retry));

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

const opened = new Map();

/** A <details> whose content is fetched when it is first opened. With a `key`, it stays as it was left when drawn anew. */
export function onDemand(name, summary, draw, { open = false, key } = {}) {
  const content = h("div");
  const ontoggle = () => {
    if (key) opened.set(key, details.open);
    if (details.open && !content.ticket) load(content, draw);
  };
  const details = h(name, { open: opened.get(key) ?? open, ontoggle }, h("summary", { "data-key": key }, summary), content);
  return details;
}

/** `keep(name, facts, draw)` gives the same element for as long as its facts are the same, so that news leaves it alone. */
export function keeper() {
  const kept = new Map();
  return (name, facts, draw) => {
    const signature = JSON.stringify(facts);
    if (kept.get(name)?.signature !== signature) kept.set(name, { signature, element: draw() });
    return kept.get(name).element;
  };
}

/** The first rows of a long list, and a button for each further batch. */
export function inBatches(rows, draw, size = 100, start = 0) {
  const left = rows.length - start - size;
  const showMore = () => {
    const batch = inBatches(rows, draw, size, start + size);
    more.replaceWith(...batch);
    focusOn(batch[0]);
  };
  const more = left > 0 && button(`Show more (${grouped(left)} left)`, showMore, { class: "more" });
  return [...rows.slice(start, start + size).map((row, at) => draw(row, start + at)), ...(more ? [more] : [])];
}
