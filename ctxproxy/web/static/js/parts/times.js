// How long ago something was, kept true while the page stays open.

import { h } from "../dom.js";
import { ago } from "../format.js";

const TICK_MS = 20_000;

export const since = (time) => h("time", { datetime: time, title: `${new Date(time)}`.slice(0, 24) }, ago(time));

setInterval(() => {
  for (const element of document.querySelectorAll("time")) element.textContent = ago(element.dateTime);
}, TICK_MS);
