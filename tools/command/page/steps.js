// Quantities that change in steps, for the charts.

class Steps {
  /** @param {ArrayLike<number>} time Ascending. @param {ArrayLike<number>} value Holds from then on. */
  constructor(time, value) {
    this.time = time;
    this.value = value;
    // The integral up to each step makes the mean over any range two searches.
    this.area = new Float64Array(time.length);
    for (let i = 1; i < time.length; i++)
      this.area[i] = this.area[i - 1] + value[i - 1] * (time[i] - time[i - 1]);
  }

  /** @param {ArrayLike<number>} bins Equal parts of the elapsed time. @param {number} elapsed */
  static ofBins(bins, elapsed) {
    return new Steps(
      Float64Array.from(bins, (_, index) => (index * elapsed) / bins.length),
      bins,
    );
  }

  /** How many spans are open at each time. Sorts its arguments. @param {Float64Array} from @param {Float64Array} to */
  static ofSpans(from, to) {
    from.sort();
    to.sort();
    const time = new Float64Array(2 * from.length);
    const open = new Int32Array(time.length);
    for (let opened = 0, closed = 0; closed < to.length;) {
      const step = opened + closed;
      time[step] = opened < from.length && from[opened] <= to[closed] ? from[opened++] : to[closed++];
      open[step] = opened - closed;
    }
    return new Steps(time, open);
  }

  /** @param {number} time */
  #integral(time) {
    const step = lowerBound(this.time, time) - 1;
    return step < 0 ? 0 : this.area[step] + this.value[step] * (time - this.time[step]);
  }

  /** @param {number} from @param {number} to */
  mean(from, to) {
    const step = lowerBound(this.time, to) - 1;
    // Within one step, a difference of large integrals would only add rounding errors.
    if (step >= 0 && this.time[step] <= from) return this.value[step];
    return (this.#integral(to) - this.#integral(from)) / (to - from);
  }

  /** Visits every step in the range, so it suits short series. @param {number} from @param {number} to */
  peak(from, to) {
    let peak = 0;
    for (let step = Math.max(0, lowerBound(this.time, from) - 1); this.time[step] < to; step++)
      peak = Math.max(peak, this.value[step]);
    return peak;
  }
}

/** How many of some tracks are busy: exactly if every operation is listed. @param {Model} model @param {Track[]} tracks */
function busySteps(model, tracks) {
  if (model.omitted > 0) {
    const bins = tracks[0].busy.map((_, bin) => tracks.reduce((sum, { busy }) => sum + busy[bin], 0) / 255);
    return Steps.ofBins(bins, model.elapsed);
  }
  const lanes = tracks.flatMap((track) => (track.lanes.length > 1 ? [unionOf(track.lanes)] : track.lanes));
  const from = new Float64Array(lanes.reduce((sum, lane) => sum + lane.length, 0));
  const to = new Float64Array(from.length);
  let offset = 0;
  for (const lane of lanes) {
    from.set(lane.from, offset);
    to.set(lane.to, offset);
    offset += lane.length;
  }
  return Steps.ofSpans(from, to);
}

/** A lane that is taken whenever any of these is. @param {Lane[]} lanes */
function unionOf(lanes) {
  const pieces = new Pieces();
  for (const lane of lanes) lane.from.forEach((from, index) => pieces.add(from, lane.to[index], -1, RUNNING));
  return packLanes(pieces, 1).lanes[0];
}

/** How many operations are ready and not started: exactly if every one is listed. @param {Model} model */
function queuedSteps(model) {
  if (model.omitted > 0) return Steps.ofBins(model.queuedBins, model.elapsed);
  const ready = model.start.map((start, row) => start - model.queued[row]);
  return Steps.ofSpans(ready, model.start.slice());
}
