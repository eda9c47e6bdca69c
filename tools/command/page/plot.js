// A canvas whose width is the range of time in view, and the strips of the timeline that hold one.

/**
 * @typedef {object} Strip
 * @property {HTMLElement} node
 * @property {() => void} draw
 * @property {(event: MouseEvent) => Hit | null} [hit] The piece under the pointer.
 * @property {(x: number | null) => void} [read] Shows the value in a column, or stops.
 */
/** @typedef {{lane: Lane, index: number, target: Target | null}} Hit */

const HIT_PX = 4;

class Plot {
  canvas = element("canvas", "plot");
  context = /** @type {CanvasRenderingContext2D} */ (this.canvas.getContext("2d"));
  width = 1;
  height = 1;
  /** @type {Map<string, number>} */
  #textWidths = new Map();

  /** @param {View} view @param {Palette} palette */
  constructor(view, palette) {
    this.view = view;
    this.palette = palette;
  }

  /** Clears the canvas, and draws the grid from `gridTop` down. Coordinates are then CSS pixels. */
  begin(gridTop = 0) {
    const { canvas, context } = this;
    this.width = Math.max(1, canvas.clientWidth);
    this.height = Math.max(1, canvas.clientHeight);
    const [width, height] = [this.width, this.height].map((size) => Math.ceil(size * devicePixelRatio));
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    context.reset();
    context.scale(width / this.width, height / this.height);
    context.font = this.palette.theme.font;
    context.textBaseline = "middle";
    context.fillStyle = this.palette.theme.css("grid");
    for (const time of this.ticks().times)
      context.fillRect(Math.round(this.x(time)), gridTop, 1, this.height);
  }

  /** @param {number} time */
  x(time) {
    return ((time - this.view.from) / this.view.span) * this.width;
  }

  /** Like x, but not far outside the canvas, where strokes lose precision and dashes take long. @param {number} time */
  nearX(time) {
    return Math.max(-20, Math.min(this.width + 20, this.x(time)));
  }

  /** @param {number} x */
  time(x) {
    return this.view.from + (x / this.width) * this.view.span;
  }

  /** Round times, far enough apart for their labels. */
  ticks() {
    const { from, to, span } = this.view;
    const labelPx = 46 + 8 * Math.log10((10 * to) / span);
    const least = Math.max(1, (span * Math.max(labelPx, this.width / 12)) / this.width);
    const power = 10 ** Math.floor(Math.log10(least));
    const step = power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
    const times = [];
    for (let time = Math.ceil(from / step) * step; time <= to; time += step) times.push(time);
    return { step, times };
  }

  /** @param {Lane} lane @param {MouseEvent} event @param {(index: number) => Target | null} targetOf @returns {Hit | null} */
  hit(lane, event, targetOf) {
    const time = this.time(event.clientX - this.canvas.getBoundingClientRect().left);
    const index = lane.nearest(time);
    if (lane.distance(index, time) > (HIT_PX * this.view.span) / this.width) return null;
    return { lane, index, target: targetOf(index) };
  }

  /** @param {string} text @param {number} x @param {number} y @param {number} room */
  fitText(text, x, y, room) {
    let width = this.#textWidths.get(text);
    if (width === undefined) this.#textWidths.set(text, (width = this.context.measureText(text).width));
    if (width > room) {
      const kept = Math.floor((text.length * (room - 11)) / width);
      if (kept < 3) return;
      // Long names often differ only at their ends.
      const tail = kept < 8 ? 0 : kept >> 1;
      text = `${text.slice(0, kept - tail)}…${text.slice(text.length - tail)}`;
    }
    this.context.fillText(text, x, y, room);
  }
}

/** @param {string} kind @param {Child[]} label @param {Node} body */
function stripNode(kind, label, body) {
  return element("div", `strip ${kind}`, element("div", "label", ...label), body);
}

/** @param {View} view @param {Palette} palette @returns {Strip} */
function axisStrip(view, palette) {
  const plot = new Plot(view, palette);
  const span = element("span", "muted");
  function draw() {
    plot.begin(8);
    const { context, width } = plot;
    const { step, times } = plot.ticks();
    context.fillStyle = palette.theme.css("muted");
    for (const time of times) {
      const text = formatInstant(time, step, view.to);
      if (plot.x(time) + 5 + context.measureText(text).width < width)
        context.fillText(text, plot.x(time) + 5, 17);
    }
    span.textContent = formatTime(view.span);
    span.title = "The time in view";

    // Where the view lies in the whole recording.
    const { elapsed } = view.model;
    if (view.span === elapsed) return;
    const length = Math.max(6, (width * view.span) / elapsed);
    context.fillStyle = palette.theme.css("grid");
    context.fillRect(0, 1, width, 3);
    context.fillStyle = palette.theme.css("accent");
    context.fillRect(((width - length) * view.from) / (elapsed - view.span), 1, length, 3);
  }
  return { node: stripNode("axis", [span], plot.canvas), draw };
}

/** @param {View} view @param {Palette} palette @param {Lane} lane @returns {Strip} */
function pathStrip(view, palette, lane) {
  const plot = new Plot(view, palette);
  const raster = new Raster(view, palette);
  const { path } = view.model;
  function draw() {
    plot.begin();
    raster.begin(plot);
    raster.lane(lane, 4, 18);
    raster.underline(lane, 23, 2);
    raster.finish(plot);
    const step = view.target?.step;
    if (step === undefined) return;
    const [left, right] = [path.from[step], path.to[step]].map((time) => plot.nearX(time));
    Object.assign(plot.context, { strokeStyle: palette.theme.css("selection"), lineWidth: 2 });
    plot.context.strokeRect(left, 3, right - left, 20);
  }
  /** @param {number} index */
  const targetOf = (index) => stepTarget(view.model, lowerBound(path.to, lane.to[index]));
  const node = stripNode("path", ["Critical path"], plot.canvas);
  return { node, draw, hit: (event) => plot.hit(lane, event, targetOf) };
}
