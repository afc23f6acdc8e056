// The search box, and the sessions by folder.

import { get } from "../api.js";
import { fill, h } from "../dom.js";
import { dollars, lastName, nameOf, tokens } from "../format.js";
import { showKeys } from "../keys.js";
import { go, searchUrl, sessionUrl } from "../router.js";
import { switchTheme } from "../theme.js";
import { iconButton } from "./controls.js";
import { icon } from "./icons.js";
import { load } from "./states.js";
import { since } from "./times.js";

const LISTED = 20;

/** [folder, sessions] pairs. A fork is listed behind the session that it came from, wherever its own folder is. */
export function byFolder(sessions) {
  const ids = new Set(sessions.map((each) => each.id));
  const forksOf = (session) => sessions.filter((each) => each.forked_from === session.id).sort((a, b) => nameOf(a).localeCompare(nameOf(b)));
  const withForks = (session) => [session, ...forksOf(session).flatMap(withForks)];
  const folders = new Map();
  for (const session of sessions.filter((each) => !ids.has(each.forked_from))) {
    folders.set(session.dir, [...(folders.get(session.dir) ?? []), ...withForks(session)]);
  }
  return [...folders];
}

export class Sidebar {
  constructor(element, main) {
    this.box = h("input", { type: "search", placeholder: "Search", "aria-label": "Search", autocomplete: "off" });
    this.box.addEventListener("keydown", (event) => event.key === "Escape" && main.focus());
    this.list = h("nav.session-list", { "aria-label": "Sessions" });
    const search = (event) => {
      event.preventDefault();
      go(searchUrl(this.box.value, this.route.query.has("all")));
      main.focus();
    };
    fill(
      element,
      h("a.brand", { href: "#/" }, h("img", { src: "/static/icon.svg", alt: "" }), h("span", "ctxproxy")),
      h("form.search-box", { role: "search", onsubmit: search }, icon("search"), this.box, h("kbd", "/")),
      this.list,
      h("footer",
        h("a.button.bare", { href: "#/sessions", "aria-label": "All sessions" }, icon("list"), h("span", "All sessions")),
        iconButton("keys", "Keys", showKeys),
        iconButton("theme", "Light or dark", switchTheme)),
    );
  }

  focusSearch() {
    this.box.focus();
    this.box.select();
  }

  show(route) {
    this.route = route;
    if (route.view === "search") this.box.value = route.query.get("q") ?? "";
    for (const link of this.list.querySelectorAll("a")) link.ariaCurrent = link.dataset.key === route.session ? "page" : null;
  }

  refresh() {
    return load(this.list, async () => {
      const { sessions } = await get("overview", { limit: LISTED });
      return byFolder(sessions).map(([folder, members]) => [
        h("h2", { title: folder }, icon("folder"), lastName(folder)),
        members.map((session) => this.row(session)),
      ]);
    });
  }

  row(session) {
    const size = session.next_context_tokens ?? session.context_tokens;
    const facts = [session.agent, size != null && tokens(size), session.cost_usd != null && dollars(session.cost_usd)];
    return h("a.session-row",
      {
        href: sessionUrl(session.id),
        class: session.forked_from && "forked",
        title: [nameOf(session), session.model].filter(Boolean).join("\n"),
        "data-key": session.id,
        "aria-current": session.id === this.route.session && "page",
      },
      h("span.name", session.forked_from && icon("fork"), h("span.clip", nameOf(session))),
      h("span.facts",
        h("span.clip", facts.filter(Boolean).join(" · ")),
        session.state === "working" ? h("span.state.working", "working") : since(session.updated)));
  }
}
