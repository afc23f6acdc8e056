// Text of any length. A page is { text, next, length }, and `fetchPage(offset)` gives a further one.

import { fill, h } from "../dom.js";
import { grouped } from "../format.js";
import { button } from "./controls.js";
import { problem } from "./states.js";

/** `draw` turns one page's text into nodes. */
export function paged(first, fetchPage, { name = "pre.text", draw = (text) => h("span", text) } = {}) {
  const [content, footer] = [h(name), h("div")];
  const add = (page) => {
    content.append(...[draw(page.text)].flat());
    const showMore = () => {
      more.disabled = true;
      fetchPage(page.next).then(add, (error) => fill(footer, problem(error, showMore)));
    };
    const left = page.next && grouped(page.length - page.next);
    const more = left && button(`Show more (${left} characters left)`, showMore, { class: "more", "data-key": "more" });
    fill(footer, more);
  };
  add(first);
  return h("div.paged", content, footer);
}
