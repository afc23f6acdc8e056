// Text of any length. A page is { text, next, length }, and `fetchPage(offset)` gives a further one.

import { fill, focusOn, h } from "../dom.js";
import { grouped } from "../format.js";
import { button } from "./controls.js";
import { problem } from "./states.js";

/** `draw` turns one page's text into nodes. A first page that shows a match has `offset` and `highlights` too. */
export function paged(first, fetchPage, { name = "pre.text", draw = (text, highlights) => h("span", marked(text, highlights)) } = {}) {
  const [header, content, footer] = [h("div"), h(name), h("div")];
  const offer = (place, label, offset, show) => {
    const fetchIt = () => {
      // Not `disabled`, which would drop the focus.
      more.setAttribute("aria-disabled", "true");
      fetchPage(offset).then((page) => place.contains(more) && show(page), (error) => fill(place, problem(error, () => offer(place, label, offset, show).click())));
    };
    const more = button(label, fetchIt, { class: "more", "data-key": "more" });
    fill(place, more);
    return more;
  };
  const add = (page) => {
    content.append(...[draw(page.text, page.highlights)].flat());
    if (page.next) offer(footer, `Show more (${grouped(page.length - page.next)} characters left)`, page.next, add);
    else {
      if (footer.contains(document.activeElement)) focusOn(content);
      fill(footer);
    }
  };
  const restart = (page) => {
    focusOn(content);
    [header, content].forEach((element) => fill(element));
    add(page);
    content.scrollTop = 0;
  };
  if (first.offset) offer(header, `Show from the start (${grouped(first.offset)} characters earlier)`, 0, restart);
  add(first);
  return h("div.paged", header, content, footer);
}

export function marked(text, highlights) {
  if (!highlights?.length) return text;
  // The offsets count characters, and JavaScript's strings count UTF-16 units.
  const characters = [...text];
  const edges = [0, ...highlights.flat(), characters.length];
  return edges.slice(1).map((end, at) => {
    const run = characters.slice(edges[at], end).join("");
    return at % 2 ? h("mark", run) : run;
  });
}
