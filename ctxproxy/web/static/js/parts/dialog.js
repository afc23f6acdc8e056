// A modal dialog. The browser keeps the focus inside it, and Escape closes it.

import { h } from "../dom.js";
import { iconButton } from "./controls.js";

export function openDialog(title, ...content) {
  const header = h("header", h("h2", title), iconButton("close", "Close", () => dialog.close()));
  const dialog = h("dialog", { "aria-label": title, onclose: () => dialog.remove() }, header, content);
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}
