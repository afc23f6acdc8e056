// An action's options, its plan, and the confirmation, which holds for that very plan only.

import { post } from "../api.js";
import { fill, h } from "../dom.js";
import { look } from "../live.js";
import { button, lineCounts, prose } from "./controls.js";
import { openDialog } from "./dialog.js";
import { icon } from "./icons.js";
import { loading, problem } from "./states.js";

const TYPING_PAUSE_MS = 250;
const TURN_LINE = /^ {2}(turn \d+) {2}(.*)$/s;
const FILE_LINE = /^\s+(\w+)\s+(.*?)\s+(?:\+(\d+) -(\d+)|binary)$/s;

/** `body` turns the fields' values into the request. `outcome` gets the result, and may return one to show. */
export function propose({ verb, path, fields = [], body = () => ({}), outcome }) {
  let shown = null;
  let ticket = 0;
  let pause = null;
  const form = h("form.fields", { oninput: () => planAgain(TYPING_PAUSE_MS), onsubmit: (event) => event.preventDefault() }, fields);
  const [failure, plan] = [h("div"), h("div.plan", { "aria-live": "polite" }, loading("Planning…"))];
  const cancel = button("Cancel", () => dialog.close(), { autofocus: true });
  const confirm = button(verb, apply, { class: "primary", disabled: true });
  const dialog = openDialog(verb, h("div.dialog-body", form, failure, plan), h("footer", cancel, confirm));
  planAgain(0);

  function planAgain(delay) {
    const mine = ++ticket;
    confirm.disabled = true;
    clearTimeout(pause);
    pause = setTimeout(async () => {
      const request = body(Object.fromEntries(new FormData(form)));
      const wrong = form.querySelector("input:invalid");
      const answer = wrong ? new Error(`${wrong.labels[0].textContent}: ${wrong.validationMessage}`) : await post(path, request).catch((error) => error);
      if (mine !== ticket) return;
      confirm.disabled = answer instanceof Error;
      fill(plan, confirm.disabled ? problem(answer) : answer.lines.map(line));
      shown = { ...request, confirm: answer.fingerprint };
    }, delay);
  }

  async function apply() {
    [confirm.disabled, form.inert, confirm.textContent] = [true, true, "Working…"];
    try {
      const result = await post(path, shown);
      await look();
      dialog.close();
      const report = outcome(result);
      if (report) showOutcome(report);
    } catch (error) {
      [form.inert, confirm.textContent] = [false, verb];
      if (!dialog.open) return showOutcome({ title: `${verb} failed`, content: problem(error) });
      fill(failure, problem(error));
      planAgain(0);
    }
  }
}

function line([tone, text]) {
  if (tone === "title") return h("p.plan-title", text);
  if (tone === "heading") return h("h3", text);
  if (tone === "warning") {
    const [, kind, message] = text.match(/^(.*?): (.*)$/s);
    return h("div.notice.warning", icon("warning"), h("p", h("strong", kind), prose(message)));
  }
  const [, turn, prompt] = (tone === "plain" && text.match(TURN_LINE)) || [];
  if (turn) return h("p.plan-turn", h("span.quiet", turn), h("span.clip", prompt));
  const [, verb, path, added, removed] = (["added", "modified", "deleted"].includes(tone) && text.match(FILE_LINE)) || [];
  if (!verb) return h("p.plan-line", { class: tone }, prose(text.trim()));
  return h("p.plan-file", h("span", { class: tone }, verb), h("code", path), lineCounts([{ added: added && +added, removed: removed && +removed }]));
}

function showOutcome({ title, advice = [], content, back }) {
  const goBack = () => {
    dialog.close();
    back();
  };
  const dialog = openDialog(
    title,
    h("div.dialog-body.outcome", advice.map((text) => h("p", prose(text))), content),
    h("footer", back && button("Undo", goBack, { symbol: "undo" }), button("Done", () => dialog.close(), { class: "primary", autofocus: true })),
  );
}
