// What the reader is looking at. Everything that draws follows this.

const MIN_SPAN_NS = 20;

/** What is singled out, while the rest fades: a kind, the critical path or nothing. @typedef {number | "path" | null} Spotlight */
/** @typedef {"range" | "selection" | "spotlight" | "reveal"} ViewEvent */

class View {
  #events = new EventTarget();
  from = 0;
  selected = -1;
  /** @type {Spotlight} */
  spotlight = null;
  /** The selections that links led away from. @type {number[]} */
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
    const selection = (this.model.start[this.selected] - this.from) / this.span;
    at ??= selection >= 0 && selection <= 1 ? selection : 0.5;
    this.show(this.from + at * this.span, at, this.span / factor);
  }

  /** @param {number} widths */
  pan(widths) {
    this.show(this.from + widths * this.span, 0, this.span);
  }

  zoomToSelection() {
    if (this.selected < 0) return;
    const start = this.model.start[this.selected];
    const end = this.model.end[this.selected];
    this.show((start + end) / 2, 0.5, Math.max(200, 3 * (end - start)));
    this.#emit("reveal");
  }

  /** @param {number} row @param {number[]} trail */
  select(row, trail = []) {
    this.selected = row;
    this.trail = trail;
    this.#emit("selection");
  }

  /** Selects an operation that may be out of sight, and brings it in. @param {number} row @param {number[]} trail */
  goTo(row, trail = []) {
    if (row < 0) return;
    this.select(row, trail);
    const start = this.model.start[row];
    const end = this.model.end[row];
    if (end - start < this.span / 500) this.show(start, 0.5, Math.max(200, 50 * (end - start)));
    else if (end < this.from || start > this.to) this.show(start, 0.3, this.span);
    this.#emit("reveal");
  }

  /** @param {number} row */
  follow(row) {
    this.goTo(row, this.selected < 0 ? [] : [...this.trail, this.selected]);
  }

  back() {
    this.goTo(this.trail.at(-1) ?? -1, this.trail.slice(0, -1));
  }

  /** @param {Spotlight} spotlight */
  toggleSpotlight(spotlight) {
    this.spotlight = this.spotlight === spotlight ? null : spotlight;
    this.#emit("spotlight");
  }
}
