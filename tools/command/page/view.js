// What the reader is looking at. Everything that draws follows this.

const MIN_SPAN_NS = 20;
const TRAIL_LENGTH = 1000;

/** What is singled out, while the rest fades: a kind, the critical path or nothing. @typedef {number | "path" | null} Spotlight */
/** @typedef {"range" | "selection" | "spotlight" | "reveal"} ViewEvent */

class View {
  #events = new EventTarget();
  from = 0;
  /** @type {Target | null} */
  target = null;
  /** @type {Spotlight} */
  spotlight = null;
  /** The earlier selections, each with the range that was in view. @type {{target: Target, from: number, span: number}[]} */
  trail = [];

  /** @param {Model} model */
  constructor(model) {
    this.model = model;
    this.span = model.elapsed;
  }

  get to() {
    return this.from + this.span;
  }

  /** @param {ViewEvent} event @param {() => void} listener */
  on(event, listener) {
    this.#events.addEventListener(event, listener);
  }

  /** @param {ViewEvent} event */
  #emit(event) {
    this.#events.dispatchEvent(new Event(event));
  }

  /** Shows `span` with `time` at the share `at` of the width. @param {number} time @param {number} at @param {number} span */
  show(time, at, span) {
    this.span = Math.min(this.model.elapsed, Math.max(MIN_SPAN_NS, span));
    this.from = Math.max(0, Math.min(this.model.elapsed - this.span, time - at * this.span));
    this.#emit("range");
  }

  showAll() {
    this.show(0, 0, this.model.elapsed);
  }

  /** @param {number} factor Above 1 zooms in. @param {number} [at] By default the selection stays in place. */
  zoom(factor, at) {
    const selection = this.target ? (focusOf(this.model, this.target).from - this.from) / this.span : -1;
    at ??= selection >= 0 && selection <= 1 ? selection : 0.5;
    this.show(this.from + at * this.span, at, this.span / factor);
  }

  /** @param {number} widths */
  pan(widths) {
    this.show(this.from + widths * this.span, 0, this.span);
  }

  zoomToSelection() {
    if (!this.target) return;
    const { track, from, to } = focusOf(this.model, this.target);
    this.show((from + to) / 2, 0.5, track < 0 ? this.span : Math.max(200, 3 * (to - from)));
    this.#emit("reveal");
  }

  /** Leaves the range as it is. @param {Target | null} target */
  select(target) {
    const { target: old, from, span } = this;
    if (!target) this.trail = [];
    else if (old && !(isSameThing(old, target) && old.step === target.step))
      this.trail = [...this.trail.slice(1 - TRAIL_LENGTH), { target: old, from, span }];
    this.#setTarget(target);
  }

  /** @param {Target | null} target */
  #setTarget(target) {
    this.target = target;
    this.#emit("selection");
    if (target) this.#emit("reveal");
  }

  /** Selects something that may be out of sight, and brings all of it in. @param {Target | null} target */
  goTo(target) {
    if (!target) return;
    this.select(target);
    this.#follow(target);
  }

  /** @param {Target} target */
  #follow(target) {
    const { track, from, to } = focusOf(this.model, target);
    const [middle, length] = [(from + to) / 2, to - from];
    if (length > this.span) this.show(middle, 0.5, 1.5 * length);
    else if (length < this.span / 500 && track >= 0) this.show(middle, 0.5, Math.max(200, 50 * length));
    else if (from < this.from || to > this.to) this.show(middle, 0.5, this.span);
  }

  back() {
    const last = this.trail.pop();
    if (!last) return;
    this.show(last.from, 0, last.span);
    this.#setTarget(last.target);
    const { from, to } = focusOf(this.model, last.target);
    if (to < this.from || from > this.to) this.#follow(last.target);
  }

  /** @param {Spotlight} spotlight */
  toggleSpotlight(spotlight) {
    this.spotlight = this.spotlight === spotlight ? null : spotlight;
    this.#emit("spotlight");
  }
}
