// Light or dark: the system's, until the person chooses.

import { remember, remembered } from "./storage.js";

const root = document.documentElement;
if (remembered("theme")) root.dataset.theme = remembered("theme");

export function switchTheme() {
  const isDark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = isDark ? "light" : "dark";
  remember("theme", root.dataset.theme);
}
