// Noticing what has been recorded since the page was drawn.

import { get } from "./api.js";

const INTERVAL_MS = 800;
let known = null;
let listeners = null;
let wasLost = false;

/** Resolves once the first answer is in. */
export async function watch(given) {
  listeners = given;
  await look();
  (async () => {
    for (;;) {
      await new Promise((resolve) => setTimeout(resolve, INTERVAL_MS));
      if (!document.hidden) await look();
    }
  })();
}

/** The id of the newest session in the folder where `ctxproxy ui` runs. */
export const latestSession = () => known?.latest;

export async function look() {
  try {
    const now = await get("pulse", { alerts_after: known?.alerts_after });
    const before = known;
    known = now;
    listeners.onContact(null);
    if (before?.alerts_after !== now.alerts_after) now.alerts.forEach(listeners.onAlert);
    // Whatever failed while the server was away is tried again.
    const isNews = wasLost || (before && before.stamp !== now.stamp);
    wasLost = false;
    if (isNews) await listeners.onChange();
  } catch (error) {
    wasLost = true;
    listeners.onContact(error);
  }
}
