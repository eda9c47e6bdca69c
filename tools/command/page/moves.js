// Where the keys move the selection. Each function gives null if there is nowhere to go.

/** The middle of the piece that is selected. @param {Model} model @param {Target} target */
function timeOf(model, target) {
  const place = target.step === undefined ? placeOf(model, target) : null;
  if (place && place.index >= 0) {
    const { from, to } = model.tracks[place.track].lanes[place.lane];
    return (from[place.index] + to[place.index]) / 2;
  }
  const { from, to } = focusOf(model, target);
  return (from + to) / 2;
}

/** What is nearest in time, in the lane above or below. @param {View} view @param {1 | -1} direction */
function inNextLane({ model, target, from, span }, direction) {
  const lanes = model.tracks.flatMap((each, track) => each.lanes.map((_, lane) => ({ track, lane })));
  const place = target && placeOf(model, target);
  const here = lanes.findIndex(({ track, lane }) => track === place?.track && lane === place.lane);
  const next = lanes[here < 0 ? 0 : here + direction];
  if (!next) return null;
  const time = target ? timeOf(model, target) : from + span / 2;
  return pieceTarget(model, { ...next, index: model.tracks[next.track].lanes[next.lane].nearest(time) });
}

/** @param {View} view @param {1 | -1} direction */
function nextInLane(view, direction) {
  const { model, target } = view;
  const place = target && placeOf(model, target);
  if (!target || !place) return inNextLane(view, 1);
  const lane = model.tracks[place.track].lanes[place.lane];
  const here = place.index >= 0 ? place.index : lane.nearest(timeOf(model, target));
  for (let index = here + direction; index >= 0 && index < lane.length; index += direction) {
    const next = pieceTarget(model, { ...place, index });
    if (!isSameThing(next, target)) return next;
  }
  return null;
}

/** The step that is selected, or else the operation's step that is nearest to its selected piece; or -1. @param {Model} model @param {Target} target */
function stepOf(model, target) {
  if (target.step !== undefined) return target.step;
  const { operation, from, to } = model.path;
  const { row } = target;
  let nearest = model.pathStep[row] ?? -1;
  if (nearest < 0) return nearest;
  const time = timeOf(model, target);
  /** @param {number} step */
  const distance = (step) => Math.max(0, from[step] - time, time - to[step]);
  for (let step = nearest + 1; from[step] <= model.end[row]; step++)
    if (operation[step] === row && distance(step) < distance(nearest)) nearest = step;
  return nearest;
}

/** The neighbouring step that has an operation. Off the path, the next in time. @param {View} view @param {1 | -1} direction */
function nextOnPath({ model, target, from, to }, direction) {
  const { path } = model;
  const here = target ? stepOf(model, target) : -1;
  let step = here + direction;
  if (!target) step = direction > 0 ? lowerBound(path.to, from) : lowerBound(path.from, to) - 1;
  else if (here < 0) step = lowerBound(path.from, extentOf(model, target).from) - (direction > 0 ? 0 : 1);
  for (; step >= 0 && step < path.to.length; step += direction)
    if (path.operation[step] >= 0) return stepTarget(model, step);
  return null;
}

/** What let it start, gave it to the GPU or cancelled it. @param {View} view */
function causeOfSelection({ model, target }) {
  if (!target) return null;
  if (target.unstarted !== undefined) return model.failures.causeOf(target.unstarted);
  return operationTarget(target.work !== undefined ? target.row : (model.cause[target.row] ?? -1));
}
