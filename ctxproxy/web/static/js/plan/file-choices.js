// What the person decides about single files of a plan: to leave one out, or how to settle its conflict.

import { fill, h } from "../dom.js";
import { counted } from "../format.js";

const WAYS = [["keep", "Keep mine"], ["take", "Take the other"], ["markers", "Conflict markers"]];
const TEXT_REASONS = ["same-lines", "created", "changed"];

export class FileChoices {
  element = h("div.conflicts");
  /** By path. A file stays listed once it is settled, so that the choice can be changed. */
  conflicts = new Map();
  /** By path: "keep", "take" or "markers". */
  chosen = new Map();

  keepsGit = false;

  constructor(onChange) {
    this.onChange = onChange;
  }

  /** The `keep`, `take` and `keep_git` of a request. */
  get request() {
    return { keep: this.pathsOf("keep"), take: this.pathsOf("take"), keep_git: this.keepsGit };
  }

  get leftOut() {
    return this.pathsOf("keep").filter((path) => !this.conflicts.has(path));
  }

  /** A request's `markers` covers every open conflict, so it is sent only once each of them is to get markers. */
  allGetMarkers(conflicts) {
    return conflicts.every(({ path }) => this.chosen.get(path) === "markers");
  }

  /** `open` are the conflicts of the latest plan. One that has gone by itself is no longer listed. */
  showConflicts(open) {
    for (const path of this.conflicts.keys()) if (!this.chosen.has(path) && !open.some((each) => each.path === path)) this.conflicts.delete(path);
    for (const conflict of open) this.conflicts.set(conflict.path, conflict);
    const all = [...this.conflicts.values()];
    fill(this.element, all.length > 0 && [h("h3", `Conflicts in ${counted(all.length, "file")}`), all.map((each) => this.conflictRow(each))]);
  }

  /** The box that keeps a file in the plan. */
  checkbox(path) {
    const onchange = (event) => this.choose(path, event.target.checked ? null : "keep");
    return h("input", { type: "checkbox", checked: this.chosen.get(path) !== "keep", "aria-label": `Include ${path}`, "data-key": `include ${path}`, onchange });
  }

  /** The box that keeps the repository in the plan. */
  gitCheckbox() {
    const onchange = (event) => {
      this.keepsGit = !event.target.checked;
      this.onChange();
    };
    return h("label.check", h("input", { type: "checkbox", checked: !this.keepsGit, "data-key": "git", onchange }), "Move commits, branches and the index too");
  }

  conflictRow({ path, reason, detail }) {
    const [why, ...lines] = detail.split("\n");
    const radio = ([way, label]) => h("label.check",
      h("input", { type: "radio", name: path, checked: this.chosen.get(path) === way, "data-key": `${way} ${path}`, onchange: () => this.choose(path, way) }),
      label);
    return h("div.conflict", { role: "radiogroup", "aria-label": path },
      h("p", h("code", path), " ", h("span.quiet", why)),
      lines.length > 0 && h("pre", lines.join("\n")),
      h("div.ways", WAYS.filter(([way]) => way !== "markers" || TEXT_REASONS.includes(reason)).map(radio)));
  }

  choose(path, way) {
    if (way) this.chosen.set(path, way);
    else this.chosen.delete(path);
    this.onChange();
  }

  pathsOf(way) {
    return [...this.chosen].filter(([, each]) => each === way).map(([path]) => path);
  }
}
