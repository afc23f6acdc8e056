// News in the corner: alerts as they are raised, and the loss of the server.

import { h } from "../dom.js";
import { capital, lastName } from "../format.js";
import { sessionUrl, stepUrl } from "../router.js";
import { iconButton, prose } from "./controls.js";
import { icon } from "./icons.js";

const SHOWN_MS = 15_000;
const MOST = 3;
const shelf = document.getElementById("toasts");
let lost = null;

export const alertUrl = (alert) => (alert.ref ? stepUrl(alert.session, alert.frame) : sessionUrl(alert.session, "activity"));

/** Alerts are written for a status line, where commands stand bare. */
export const alertText = ({ message }) => prose(message.replace(/^(step|turn) /, capital).replace(/(?<!`)ctxproxy (?:rewind|evict) \w+(?: --call \d+| --prompt)?/g, "`$&`"));

export function toastAlert(alert) {
  const dismiss = () => toast.remove();
  const link = alert.session && h("a", { href: alertUrl(alert), onclick: dismiss }, "Show");
  const folder = alert.elsewhere && h("strong", { title: alert.elsewhere }, `In ${lastName(alert.elsewhere)}: `);
  const toast = h("div.toast", icon("warning"), h("p", folder, alertText(alert), " ", link), iconButton("close", "Dismiss", dismiss));
  shelf.append(toast);
  if (shelf.childElementCount > MOST) shelf.querySelector(".toast:not(.lost)").remove();
  setTimeout(dismiss, SHOWN_MS);
}

export function showContact(error) {
  if (lost?.dataset.message === error?.message) return;
  lost?.remove();
  lost = error && h("div.toast.lost", { "data-message": error.message }, icon("warning"), h("p", prose(error.message)));
  if (lost) shelf.append(lost);
}
