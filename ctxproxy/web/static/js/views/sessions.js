// Every session, by folder.

import { get } from "../api.js";
import { dotted, focusOn, h } from "../dom.js";
import { counted, dollars, lastName, nameOf, tokens } from "../format.js";
import { button, copyable, meter, stateBadge } from "../parts/controls.js";
import { icon } from "../parts/icons.js";
import { byFolder } from "../parts/sidebar.js";
import { empty, load } from "../parts/states.js";
import { since } from "../parts/times.js";
import { sessionUrl } from "../router.js";

const BATCH = 50;

export class SessionsView {
  element = h("div.page");
  limit = BATCH;

  show() {
    document.title = "Sessions · ctxproxy";
    return this.refresh();
  }

  refresh() {
    return load(this.element, async () => {
      const { dir, total, sessions } = await get("overview", { limit: this.limit });
      const advice = "Start your agent through ctxproxy there, and its session opens here. `ctxproxy demo --ui` shows an example.";
      const showMore = async () => {
        this.limit += BATCH;
        await this.refresh();
        const earlier = new Set(sessions.map((each) => each.id));
        focusOn([...this.element.querySelectorAll(".session-line")].find((line) => !earlier.has(line.dataset.key)));
      };
      return [
        sessions.some((each) => each.dir === dir)
          ? h("h1", "Sessions")
          : empty(`Nothing is recorded in ${lastName(dir)} yet`, advice, copyable("ctxproxy run -- claude")),
        byFolder(sessions).map(([folder, members]) => [
          h("div.page-heading", h("h2", lastName(folder)), h("span.facts.clip", folder)),
          h("div.card.rows", members.map(row)),
        ]),
        total > sessions.length && button(`Show more (${total - sessions.length} left)`, showMore, { class: "more" }),
      ];
    });
  }
}

function row(session) {
  const size = session.next_context_tokens ?? session.context_tokens;
  const facts = [session.agent, session.model, counted(session.turns, "turn"), since(session.updated)];
  return h("a.row.session-line", { href: sessionUrl(session.id), "data-key": session.id },
    session.forked_from && icon("fork"),
    h("p", h("strong.clip", nameOf(session)), h("span.facts", dotted(...facts))),
    h("span.figure-cell", { title: "Context" }, size != null && [tokens(size), session.window && meter(size / session.window)]),
    h("span.figure-cell", { title: "Cost at API prices" }, session.cost_usd == null ? "" : dollars(session.cost_usd)),
    stateBadge(session.state));
}
