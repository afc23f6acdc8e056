// Every view has a URL: #/sessions, #/search?q=…, #/s/SESSION/TAB and #/s/SESSION/step/FRAME/PANE.

export function currentRoute() {
  const [path, query] = location.hash.slice(2).split("?");
  const [view, session, tab = "step", frame, pane = "conversation"] = path.split("/");
  return { view, session, tab, frame, pane, query: new URLSearchParams(query) };
}

export const sessionUrl = (session, tab) => `#/s/${session}${tab && tab !== "step" ? `/${tab}` : ""}`;

export const stepUrl = (session, frame, pane) =>
  `#/s/${session}/step/${frame}${pane && pane !== "conversation" ? `/${pane}` : ""}`;

export const searchUrl = (text, everywhere) => `#/search?${new URLSearchParams({ q: text })}${everywhere ? "&all=1" : ""}`;

export const matchUrl = (hit, text) => `${stepUrl(hit.session, hit.frame)}?${new URLSearchParams({ q: text, in: hit.kind })}`;

/** With `replace`, as when stepping, the Back button skips it. */
export function go(url, { replace = false } = {}) {
  history[replace ? "replaceState" : "pushState"](null, "", url);
  dispatchEvent(new Event("hashchange"));
}
