// Building elements. Strings only ever become text nodes, so nothing that was recorded can act as markup.

const SVG = "http://www.w3.org/2000/svg";

/** h("a.row.quiet", { href, onclick }, ...children). The properties may be left out. */
export const h = (name, ...rest) => build((tag) => document.createElement(tag), name, rest);
export const svg = (name, ...rest) => build((tag) => document.createElementNS(SVG, tag), name, rest);

/** Replaces the children. Those that stay are not touched, and the focus passes to the one with the same `data-key`. */
export function fill(parent, ...children) {
  const focused = parent.contains(document.activeElement) && document.activeElement;
  const wanted = present(children).map((child) => (child instanceof Node ? child : new Text(child)));
  // Losing the focus makes Chromium lay the page out. With half the children gone, a list would scroll to its top.
  if (focused && focused !== parent && !wanted.some((child) => child.contains(focused))) focused.blur();
  for (const child of [...parent.childNodes]) if (!wanted.includes(child)) child.remove();
  let next = parent.firstChild;
  for (const child of wanted) {
    if (child === next) next = child.nextSibling;
    else parent.insertBefore(child, next);
  }
  const key = focused && !parent.contains(focused) && focused.dataset.key;
  if (key) parent.querySelector(`[data-key="${CSS.escape(key)}"]`)?.focus({ preventScroll: true });
  return parent;
}

/** For when the focused control is gone, so that the keyboard does not start again from the top of the page. */
export function focusOn(element) {
  const target = element?.matches("a") ? element : (element?.querySelector("a, button, summary") ?? element);
  if (target?.tabIndex < 0) target.tabIndex = -1;
  target?.focus({ preventScroll: true });
}

/** "a · b · c", of texts or elements, without those that are absent. */
export const dotted = (...facts) => facts.filter(Boolean).flatMap((fact, at) => (at ? [" · ", fact] : [fact]));

function build(create, name, rest) {
  const [tag, ...classes] = name.split(".");
  const element = create(tag);
  const properties = rest[0]?.constructor === Object ? rest.shift() : {};
  element.classList.add(...present([classes, properties.class]).filter(Boolean));
  for (const [key, value] of Object.entries(properties)) {
    if (key === "class" || value == null || value === false) continue;
    if (key.startsWith("on")) element.addEventListener(key.slice(2), value);
    else if (key === "style") Object.assign(element.style, value);
    else element.setAttribute(key, value === true && !key.startsWith("aria-") ? "" : value);
  }
  element.append(...present(rest));
  return element;
}

const present = (children) => children.flat(Infinity).filter((child) => child != null && child !== false);
