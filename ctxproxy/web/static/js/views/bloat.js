// Every finding on the current branch, largest first.

import { h } from "../dom.js";
import { percent, sum, tokens } from "../format.js";
import { findingCard } from "../parts/finding.js";
import { empty, inBatches } from "../parts/states.js";

export async function bloatTab(steps, { findings }) {
  if (!findings.length) {
    return empty("No bloat", "Nothing in the context is over the `bloat_tokens` setting. A step's Context tab shows what does fill it.");
  }
  const [total, size] = [sum(findings.map((each) => each.tokens)), steps.session.next_context_tokens];
  return [
    h("h2", `${tokens(total)} tokens of bloat${size ? `, ${percent(Math.min(total / size, 1))} of the context` : ""}`),
    inBatches(findings, (finding) => findingCard(steps, finding, { linked: true })),
    h("p.facts", "Money is at API prices. Each remedy shows its plan before it changes anything."),
  ];
}
