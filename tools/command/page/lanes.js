// Packs spans of time into lanes. Within a lane nothing overlaps, so both ends ascend and can be searched.

// What a piece stands for. A detail of 0 or more is an index into the model's device work, or its calls of regions.
const RUNNING = -1;
const QUEUED = -2;
const OUTSIDE = -3;
/** Stands in place of the operation of a piece that is a call of a region. */
const REGION = -2;

/**
 * The first index in [low, high) whose value is at least `value`, or `high`.
 * @param {ArrayLike<number>} sorted @param {number} value
 */
function lowerBound(sorted, value, low = 0, high = sorted.length) {
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (sorted[middle] < value) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** Spans in columns: a million objects would cost too much. */
class Pieces {
  /** @type {number[]} */ from = [];
  /** @type {number[]} */ to = [];
  /** @type {number[]} */ operation = [];
  /** @type {number[]} */ detail = [];

  /** @param {number} from @param {number} to @param {number} operation @param {number} detail */
  add(from, to, operation, detail) {
    this.from.push(from);
    this.to.push(to);
    this.operation.push(operation);
    this.detail.push(detail);
  }

  /** The indices by start. Of those that start together the longest is first, so that nests pack in order. */
  order() {
    const { from, to } = this;
    return from.map((_, index) => index).sort((a, b) => from[a] - from[b] || to[b] - to[a]);
  }
}

class Lane {
  /** @param {Pieces} pieces In order, and not overlapping. */
  constructor(pieces) {
    this.from = new Float64Array(pieces.from);
    this.to = new Float64Array(pieces.to);
    this.operation = new Int32Array(pieces.operation);
    this.detail = new Int32Array(pieces.detail);
    this.length = this.from.length;
  }

  /** How far a piece is from a time; 0 if it covers it. @param {number} index @param {number} time */
  distance(index, time) {
    return Math.max(0, this.from[index] - time, time - this.to[index]);
  }

  /** The index of the piece nearest to a time. A lane is never empty. @param {number} time */
  nearest(time) {
    const next = Math.min(lowerBound(this.to, time), this.length - 1);
    return next > 0 && this.distance(next - 1, time) < this.distance(next, time) ? next - 1 : next;
  }

  /** The index of the piece that ends at `time`, or -1. @param {number} operation @param {number} detail @param {number} time */
  find(operation, detail, time) {
    for (let index = lowerBound(this.to, time); this.to[index] === time; index++)
      if (this.operation[index] === operation && this.detail[index] === detail) return index;
    return -1;
  }
}

/**
 * Gives each piece the first lane that is free. When all are taken, it gets what is left of it once the
 * earliest is free, and counts as crowded.
 * @param {Pieces} pieces @param {number} maxLanes
 */
function packLanes(pieces, maxLanes) {
  /** @type {Pieces[]} */
  const lanes = [];
  /** @type {number[]} */
  const ends = [];
  let crowded = 0;
  for (const index of pieces.order()) {
    let from = pieces.from[index];
    const to = pieces.to[index];
    let lane = 0;
    while (lane < ends.length && ends[lane] > from) lane++;
    if (lane === maxLanes) {
      crowded++;
      from = Math.min(...ends);
      lane = ends.indexOf(from);
      if (from >= to) continue;
    }
    (lanes[lane] ??= new Pieces()).add(from, to, pieces.operation[index], pieces.detail[index]);
    ends[lane] = to;
  }
  return { lanes: lanes.map((lane) => new Lane(lane)), crowded };
}
