// The rows of processors, channels, GPUs and threads with regions. One canvas stays in place while the labels scroll, and only the
// rows in sight are drawn.

const GROUP_TITLES = { processor: "Processors", channel: "Channels", gpu: "GPUs", region: "Regions" };
const HEADING_PX = 22;
const ROW_PADDING_PX = 3;
const REGION_LANE_PX = 16;
const TWO_LINES_PX = 29;
/** With more steps of the critical path in view, lines between them would hide the operations. */
const MAX_JOINED_STEPS = 150;
const MAX_OUTLINED_KERNELS = 200;

/** @typedef {{track: Track, top: number, height: number, lanePitch: number}} Row */

/** @implements {Strip} */
class TrackStrip {
  /** By track. @type {Row[]} */
  rows = [];

  /** @param {View} view @param {Palette} palette */
  constructor(view, palette) {
    this.view = view;
    this.model = view.model;
    this.palette = palette;
    this.plot = new Plot(view, palette);
    this.raster = new Raster(view, palette);

    const { tracks } = this.model;
    const pitch = tracks.length <= 8 ? 27 : tracks.length <= 24 ? 19 : 14;
    const labels = element("div", "labels");
    let top = 0;
    tracks.forEach((track, index) => {
      if (track.group !== tracks[index - 1]?.group) {
        labels.append(
          element("div", { class: "group", style: `height: ${HEADING_PX}px` }, GROUP_TITLES[track.group]),
        );
        top += HEADING_PX;
      }
      const lanes = Math.max(1, track.lanes.length);
      // Only their labels tell regions apart, so their lanes stay tall enough for one.
      const shared = Math.max(7, Math.min(pitch, Math.floor((2 * pitch) / lanes)));
      const lanePitch = track.group === "region" ? REGION_LANE_PX : shared;
      const height = lanes * lanePitch + 2 * ROW_PADDING_PX;
      this.rows.push({ track, top, height, lanePitch });
      labels.append(trackLabel(track, height));
      top += height;
    });
    this.node = element(
      "div",
      { class: "strip tracks", style: `--content: ${top}px` },
      labels,
      this.plot.canvas,
    );
    view.on("reveal", () => this.#scrollToSelection());
  }

  #scrollToSelection() {
    const place = this.view.target && placeOf(this.model, this.view.target);
    if (!place) return;
    const { node } = this;
    const row = this.rows[place.track];
    const top = row.top + place.lane * row.lanePitch;
    const bottom = top + row.lanePitch + 2 * ROW_PADDING_PX;
    node.scrollTop = Math.min(top, Math.max(node.scrollTop, bottom - node.clientHeight));
  }

  /** Whether there are more rows than fit. */
  get scrolls() {
    return this.node.scrollHeight > this.node.clientHeight;
  }

  /** Where a lane is on the canvas. @param {Row} row @param {number} lane */
  laneTop(row, lane) {
    return row.top + ROW_PADDING_PX + lane * row.lanePitch - Math.round(this.node.scrollTop);
  }

  /** @param {MouseEvent} event */
  hit(event) {
    const y = event.clientY - this.plot.canvas.getBoundingClientRect().top + this.node.scrollTop;
    const track = this.rows.findIndex(({ top, height }) => y >= top && y < top + height);
    const lanes = this.model.tracks[track]?.lanes ?? [];
    if (lanes.length === 0) return null;
    const { top, lanePitch } = this.rows[track];
    const lane = Math.min(lanes.length - 1, Math.floor(Math.max(0, y - top - ROW_PADDING_PX) / lanePitch));
    return this.plot.hit(lanes[lane], event, (index) => pieceTarget(this.model, { track, lane, index }));
  }

  draw() {
    const { plot, raster } = this;
    plot.begin();
    raster.begin(plot);
    const scrolled = this.node.scrollTop;
    const rows = this.rows.filter(
      ({ top, height }) => top + height > scrolled && top < scrolled + plot.height,
    );
    for (const row of rows) {
      const { track, lanePitch } = row;
      const top = this.laneTop(row, 0);
      const height = row.height - 2 * ROW_PADDING_PX;
      if (this.model.omitted > 0 && track.busy.length > 0) raster.density(track.busy, top, height - 1);
      track.lanes.forEach((lane, index) => raster.lane(lane, top + index * lanePitch, lanePitch - 1));
      if (track.critical) raster.underline(track.critical, top + height, 2);
    }
    raster.finish(plot);
    this.#joinPath();
    if (this.view.target) this.#markSelection(this.view.target);
  }

  /** Joins the underlines into one line, dashed where the path is not running. */
  #joinPath() {
    const { model, plot, view } = this;
    const { operation, from, to } = model.path;
    const first = Math.max(0, lowerBound(to, view.from) - 1);
    const end = Math.min(operation.length, lowerBound(from, view.to) + 1);
    if (end - first > Math.min(MAX_JOINED_STEPS, plot.width / 8)) return;
    /** @param {number} track */
    const y = (track) => this.laneTop(this.rows[track], this.rows[track].track.lanes.length) + 1;
    const { context } = plot;
    /** @param {number} time @param {number} source @param {number} target @param {number} until */
    function join(time, source, target, until) {
      const x = Math.round(plot.nearX(time)) - 0.5;
      context.moveTo(x, y(source));
      context.lineTo(x, y(target));
      context.lineTo(plot.nearX(until), y(target));
    }
    context.beginPath();
    for (let step = first; step < end; step++) {
      const row = operation[step];
      if (row < 0) continue;
      const track = model.track[row];
      if (operation[step - 1] >= 0)
        join(from[step], model.stepEndTrack(step - 1), track, model.stepStart(step));
      if (model.stepEndTrack(step) !== track)
        join(model.end[row], track, model.stepEndTrack(step), model.end[row]);
    }
    context.strokeStyle = this.palette.theme.css("path");
    context.setLineDash([3, 2]);
    context.stroke();
    context.setLineDash([]);
  }

  /** The whole of something that ran, waits included. @param {Target} target */
  boxOf(target) {
    const { track, from, to } = extentOf(this.model, target);
    const row = this.rows[track];
    const top = this.laneTop(row, placeOf(this.model, target)?.lane ?? 0);
    const height = row.lanePitch - 1;
    return { left: this.plot.nearX(from), right: this.plot.nearX(to), top, height, middle: top + height / 2 };
  }

  /** Outlines it, and an operation's work on GPUs, and draws a line from its cause. @param {Target} target */
  #markSelection(target) {
    if (target.unstarted !== undefined) return;
    const { model, plot } = this;
    const { context } = plot;
    const { row, work } = target;
    const box = this.boxOf(target);
    const outline = new Path2D();
    outline.roundRect(box.left - 1, box.top - 1, Math.max(2, box.right - box.left) + 1, box.height + 2, 2);

    for (const each of work === undefined ? model.deviceWorkOf(row).slice(0, MAX_OUTLINED_KERNELS) : []) {
      const { left, right, top, height } = this.boxOf({ row, work: each });
      outline.rect(left, top - 1, right - left, height + 2);
    }

    const cause = causeOfSelection(this.view);
    if (cause) {
      // A cause that launched or triggered it may have run on for long.
      const ready = work === undefined ? model.start[row] - model.queued[row] : model.device.from[work];
      const x = plot.nearX(Math.min(model.end[cause.row], ready));
      const y = this.boxOf(cause).middle;
      outline.moveTo(x + 2, y);
      outline.arc(x, y, 2, 0, 2 * Math.PI);
      outline.moveTo(x, y);
      outline.bezierCurveTo(x + 14, y, box.left - 14, box.middle, box.left - 1, box.middle);
    }
    for (const [colour, lineWidth] of Object.entries({ card: 4, selection: 2 })) {
      Object.assign(context, { strokeStyle: this.palette.theme.css(colour), lineWidth });
      context.stroke(outline);
    }
  }
}

/** @param {Track} track @param {number} height */
function trackLabel(track, height) {
  const title = `More than ${MAX_LANES} overlap: ${formatNumber(track.crowded)} are cut short or hidden`;
  return element(
    "div",
    { class: height >= TWO_LINES_PX ? "label tall" : "label", style: `height: ${height}px` },
    named(track.name),
    track.crowded > 0 &&
      element("span", { class: "muted crowded", title }, `+${formatNumber(track.crowded)}`),
  );
}
