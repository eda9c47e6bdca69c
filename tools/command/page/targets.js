// What the reader can select, and where each such thing lies on the timeline.

/**
 * An operation, unless `work`, `call` or `unstarted` is present.
 * @typedef {object} Target
 * @property {number} row The operation, or the one that gave the GPU its work; otherwise -1.
 * @property {number} [work] A kernel or a copy: an index into the model's `device`.
 * @property {number} [call] A call of a region: an index into the model's `calls`.
 * @property {number} [unstarted] An operation that failed before it could start: an index into `unstarted`.
 * @property {number} [step] The step of the critical path by which the operation was reached.
 * @property {Place} [place] The piece by which it was reached.
 */
/** The index is -1 for what was crowded out. @typedef {{track: number, lane: number, index: number}} Place */
/** The track is -1 for what never ran. @typedef {{track: number, from: number, to: number}} Extent */

/** @param {number} row @returns {Target | null} */
function operationTarget(row) {
  return row >= 0 ? { row } : null;
}

/** @param {Model} model @param {number} step @returns {Target | null} */
function stepTarget({ path }, step) {
  return path.operation[step] >= 0 ? { row: path.operation[step], step } : null;
}

/** @param {Model} model @param {Place} place @returns {Target} */
function pieceTarget({ tracks }, place) {
  const lane = tracks[place.track].lanes[place.lane];
  const row = lane.operation[place.index];
  const detail = lane.detail[place.index];
  if (row === REGION) return { row: -1, call: detail, place };
  return detail >= 0 ? { row, work: detail, place } : { row, place };
}

/** Whether they are one thing, however each was reached. @param {Target | null} a @param {Target | null} b */
function isSameThing(a, b) {
  return a?.row === b?.row && a?.work === b?.work && a?.call === b?.call && a?.unstarted === b?.unstarted;
}

/** All of it, even where its row is too crowded to show that. @param {Model} model @param {Target} target @returns {Extent} */
function extentOf(model, { row, work, call, unstarted }) {
  /** @param {{track: number[], from: number[], to: number[]}} spans @param {number} index */
  const at = ({ track, from, to }, index) => ({ track: track[index], from: from[index], to: to[index] });
  if (work !== undefined) return at(model.device, work);
  if (call !== undefined) return at(model.calls, call);
  if (unstarted === undefined) return { track: model.track[row], from: model.start[row], to: model.end[row] };
  const time = model.unstarted.at[unstarted];
  return { track: -1, from: time, to: time };
}

/** The part to bring into view: for a step of the path, only that. @param {Model} model @param {Target} target @returns {Extent} */
function focusOf(model, target) {
  const extent = extentOf(model, target);
  if (target.step === undefined) return extent;
  return { ...extent, from: model.stepStart(target.step), to: model.path.to[target.step] };
}

/** Where it is drawn; for an operation that was blocked, its first piece. @param {Model} model @param {Target} target @returns {Place | null} */
function placeOf(model, target) {
  if (target.place) return target.place;
  const { track, to } = extentOf(model, target);
  if (track < 0) return null;
  const operation = target.call === undefined ? target.row : REGION;
  const detail = target.work ?? target.call ?? RUNNING;
  // A crowded row cuts off the start of a piece, and never its end.
  const end = detail === RUNNING ? model.endOfFirstPiece(operation) : to;
  const { lanes } = model.tracks[track];
  for (let lane = 0; lane < lanes.length; lane++) {
    const index = lanes[lane].find(operation, detail, end);
    if (index >= 0) return { track, lane, index };
  }
  return { track, lane: lanes.length - 1, index: -1 };
}

/** Its row in the report's kinds; for work on a GPU, its operation's. -1 for a region. @param {Model} model @param {Target} target */
function kindOf(model, { row, unstarted }) {
  return unstarted !== undefined ? model.unstarted.kind[unstarted] : (model.kind[row] ?? -1);
}

/** @param {Model} model @param {Target} target */
function nameOf(model, target) {
  if (target.work !== undefined) return model.deviceWorkName(target.work);
  if (target.call !== undefined) return model.callName(target.call);
  return model.report.kinds[kindOf(model, target)].name;
}
