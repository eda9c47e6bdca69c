// The recording, arranged for searching. An operation is a row of the columns, and -1 is none.

const MAX_LANES = 8;

/**
 * @typedef {object} Track
 * @property {string} name
 * @property {TrackGroup} group
 * @property {boolean} is_cpu
 * @property {number[]} busy
 * @property {Lane[]} lanes
 * @property {number} crowded How many pieces found no free lane.
 * @property {Lane | undefined} critical When the critical path runs here.
 */

class Model {
  /** @param {PageData} data */
  constructor(data) {
    const { operations } = data;
    this.report = data.report;
    this.elapsed = Math.max(1, data.report.elapsed_ns);
    this.omitted = data.omitted;
    this.queuedBins = data.queued;
    this.memory = data.memory;
    this.headline = data.headline;
    this.vias = data.vias;
    this.placements = data.placements;
    this.blocked = data.blocked;
    this.device = data.device;
    this.deviceNames = data.device_names;
    this.calls = data.calls;
    this.regions = data.regions;
    this.omittedCalls = data.omitted_calls;
    this.eventUnits = data.event_units;
    this.sources = data.sources;
    this.tags = data.tags;
    this.offCpu = data.off_cpu;
    this.unstarted = data.unstarted;
    this.prediction = data.prediction;
    this.path = data.path;
    this.failures = new Failures(data);
    /** For each of the report's unfinished operations. */
    this.unfinishedRows = data.unfinished;
    /** By row. */
    this.unfinished = new Map(
      this.unfinishedRows.map((row, index) => [row, data.report.unfinished[index].state]),
    );
    this.unfinished.delete(-1);
    /** The longest operation of each kind, or -1 if that is not listed. */
    this.longest = data.longest;

    this.count = operations.kind.length;
    this.kind = operations.kind;
    this.track = operations.track;
    this.queued = operations.queued;
    this.waiting = operations.waiting;
    this.via = operations.via;
    this.placement = operations.placement;
    this.source = operations.source;
    this.start = new Float64Array(this.count);
    this.end = new Float64Array(this.count);
    this.cause = new Int32Array(this.count);
    /** For each kind, whether any of its operations is listed. */
    this.isDrawn = new Uint8Array(data.report.kinds.length);
    for (let row = 0, time = 0; row < this.count; row++) {
      this.start[row] = time += operations.start[row];
      this.end[row] = time + operations.length[row];
      this.cause[row] = operations.cause[row] === 0 ? -1 : row - operations.cause[row];
      this.isDrawn[this.kind[row]] = 1;
    }

    /** Each operation's first step on the critical path, or -1. */
    this.pathStep = new Int32Array(this.count).fill(-1);
    this.path.operation.forEach((row, step) => {
      if (row >= 0 && this.pathStep[row] < 0) this.pathStep[row] = step;
    });

    /** The GPU of each operation on the critical path that gave one work. @type {Map<number, number>} */
    this.pathDevice = new Map();
    this.device.operation.forEach((row, index) => {
      if (this.pathStep[row] >= 0) this.pathDevice.set(row, this.device.track[index]);
    });

    const pieces = this.#trackPieces(data.tracks.length);
    const { whole, byTrack } = this.#pathPieces(data.tracks.length);
    /** @type {Lane | undefined} */
    this.pathLane = packLanes(whole, 1).lanes[0];
    /** @type {Track[]} */
    this.tracks = data.tracks.map((track, index) => ({
      ...track,
      ...packLanes(pieces[index], MAX_LANES),
      critical: packLanes(byTrack[index], 1).lanes[0],
    }));
  }

  /** @param {number} tracks */
  #trackPieces(tracks) {
    const pieces = Array.from({ length: tracks }, () => new Pieces());
    const { blocked, device, calls } = this;
    for (let row = 0, wait = 0; row < this.count; row++) {
      const track = pieces[this.track[row]];
      let from = this.start[row];
      for (; blocked.operation[wait] === row; wait++) {
        track.add(from, Math.max(from, blocked.from[wait]), row, RUNNING);
        from = blocked.to[wait];
      }
      track.add(from, Math.max(from, this.end[row]), row, RUNNING);
    }
    device.operation.forEach((row, index) =>
      pieces[device.track[index]].add(device.from[index], device.to[index], row, index),
    );
    calls.track.forEach((track, index) =>
      pieces[track].add(calls.from[index], calls.to[index], REGION, index),
    );
    return pieces;
  }

  /** @param {number} tracks */
  #pathPieces(tracks) {
    const whole = new Pieces();
    const byTrack = Array.from({ length: tracks }, () => new Pieces());
    this.path.operation.forEach((row, step) => {
      const from = this.path.from[step];
      const to = this.path.to[step];
      if (row < 0) return whole.add(from, to, row, OUTSIDE);
      const start = this.stepStart(step);
      if (start > from) whole.add(from, start, row, QUEUED);
      if (start === to) return;
      whole.add(start, to, row, RUNNING);
      const last = this.stepEndTrack(step);
      const moved = last === this.track[row] ? to : Math.max(start, this.end[row]);
      if (moved > start) byTrack[this.track[row]].add(start, moved, row, RUNNING);
      if (moved < to) byTrack[last].add(moved, to, row, RUNNING);
    });
    return { whole, byTrack };
  }

  /** When a step of the path, which must have an operation, stops queueing. @param {number} step */
  stepStart(step) {
    const { operation, from, to } = this.path;
    const { blocked } = this;
    const row = operation[step];
    // A step that begins during a wait is queued until the task has its processor back.
    const end = lowerBound(blocked.operation, row + 1);
    const wait = lowerBound(blocked.to, from[step], lowerBound(blocked.operation, row), end);
    const isResumed = wait < end && blocked.from[wait] <= from[step] && from[step] > this.start[row];
    return Math.min(to[step], Math.max(from[step], isResumed ? blocked.to[wait] : this.start[row]));
  }

  /** Where a step ends: on a GPU if that outlasts the operation's body. @param {number} step */
  stepEndTrack(step) {
    const row = this.path.operation[step];
    return this.path.to[step] > this.end[row]
      ? (this.pathDevice.get(row) ?? this.track[row])
      : this.track[row];
  }

  /** @param {number} row */
  nameOf(row) {
    return this.report.kinds[this.kind[row]].name;
  }

  /** @param {number} row */
  isCallback(row) {
    return this.report.kinds[this.kind[row]].type === "callback";
  }

  /** Where an operation was allowed to run, if its host said. @param {number} row @returns {string | undefined} */
  placementOf(row) {
    return this.placements[this.placement[row]];
  }

  /** Where an operation was launched, if that is known. @param {number} row @returns {string | undefined} */
  sourceOf(row) {
    return this.sources[this.source[row]];
  }

  /** As in "size = 64, i = 11". @param {number} row */
  tagsOf(row) {
    const index = lowerBound(this.tags.operation, row);
    return this.tags.operation[index] === row ? this.tags.text[index] : undefined;
  }

  /** Null unless a sample fell in the operation and found some. @param {number} row */
  offCpuTimeOf(row) {
    const { operation, asleep, preempted } = this.offCpu;
    const index = lowerBound(operation, row);
    return operation[index] === row ? { asleep: asleep[index], preempted: preempted[index] } : null;
  }

  /** @param {number} work */
  deviceWorkName(work) {
    return this.deviceNames[this.device.name[work]];
  }

  /** @param {number} call */
  callName(call) {
    return this.regions.name[this.calls.region[call]];
  }

  /** The names of its task, if it has one, and of the regions down to its own. @param {number} call */
  callPath(call) {
    const { name, parent } = this.regions;
    const names = [];
    for (let region = this.calls.region[call]; region >= 0; region = parent[region]) names.push(name[region]);
    return names.filter(Boolean).reverse();
  }

  /** @param {Lane} lane @param {number} index */
  labelOf(lane, index) {
    const detail = lane.detail[index];
    if (detail === RUNNING) return this.nameOf(lane.operation[index]);
    if (detail === QUEUED) return "queued";
    if (detail === OUTSIDE) return this.omitted > 0 ? "between listed operations" : "between operations";
    return lane.operation[index] === REGION ? this.callName(detail) : this.deviceWorkName(detail);
  }

  /** @param {number} row */
  waitsOf(row) {
    const { operation, from, to, cause } = this.blocked;
    const waits = [];
    for (let wait = lowerBound(operation, row); operation[wait] === row; wait++)
      waits.push({ from: from[wait], ns: to[wait] - from[wait], cause: cause[wait] });
    return waits;
  }

  /** An operation's indices in `device`. @param {number} row */
  deviceWorkOf(row) {
    const first = lowerBound(this.device.operation, row);
    return Array.from({ length: lowerBound(this.device.operation, row + 1) - first }, (_, at) => first + at);
  }

  /** When an operation first blocked, or else ended. @param {number} row */
  endOfFirstPiece(row) {
    const wait = lowerBound(this.blocked.operation, row);
    return Math.max(
      this.start[row],
      this.blocked.operation[wait] === row ? this.blocked.from[wait] : this.end[row],
    );
  }
}
