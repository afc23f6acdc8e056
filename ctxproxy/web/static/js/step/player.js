// Moving through the steps of a branch, by hand or by the clock.

import { fill, h } from "../dom.js";
import { clamp } from "../format.js";
import { iconButton } from "../parts/controls.js";

const STEP_MS = 1200;

export class Player {
  /** `select(id)` shows a step and resolves once it is drawn. With no id, it follows the newest. */
  constructor(select) {
    this.select = select;
    this.line = [];
    this.toggle = h("span");
    this.follow = iconButton("newest", "Follow the newest step", () => this.jump());
    this.element = h("div.player", { role: "group", "aria-label": "Playback" },
      iconButton("previous", "Previous step", () => this.move(-1)),
      this.toggle,
      iconButton("next", "Next step", () => this.move(1)),
      this.follow);
    this.pause();
  }

  show(steps, step, isFollowing) {
    this.follow.setAttribute("aria-pressed", isFollowing);
    this.line = step ? steps.lineThrough(step) : steps.current;
    this.at = this.line.indexOf(step);
  }

  keys() {
    return {
      ArrowRight: () => this.move(1),
      ArrowLeft: () => this.move(-1),
      j: () => this.move(1),
      k: () => this.move(-1),
      "]": () => this.jump(this.line.find((step, at) => at > this.at && step.step === 1) ?? this.line.at(-1)),
      "[": () => this.jump(this.line.findLast((step, at) => at < this.at && step.step === 1) ?? this.line[0]),
      g: () => this.jump(this.line[0]),
      G: () => this.jump(),
      " ": () => (this.run ? this.pause() : this.play()),
    };
  }

  move(by) {
    this.jump(this.line[clamp(this.at + by, 0, this.line.length - 1)]);
  }

  jump(step) {
    this.pause();
    this.select(step?.id);
  }

  async play() {
    const run = (this.run = Symbol());
    this.drawToggle("pause", "Pause", () => this.pause());
    for (let step = this.line[this.at + 1] ?? this.line[0]; step && run === this.run; step = this.line[this.at + 1]) {
      await this.select(step.id);
      await new Promise((resolve) => setTimeout(resolve, STEP_MS));
    }
    if (run === this.run) this.pause();
  }

  pause() {
    this.run = null;
    this.drawToggle("play", "Play", () => this.play());
  }

  drawToggle(symbol, label, act) {
    fill(this.toggle, iconButton(symbol, label, act, { "data-key": "toggle" }));
  }
}
