// The timeline's mouse, touch and keys.

const DRAG_PX = 4;
const WHEEL_PAUSE_MS = 300;

/** @type {[keys: string, action: string][]} */
const CONTROLS = [
  ["Wheel, + −", "zoom"],
  ["Drag, ← →", "pan"],
  ["Double click, F", "zoom to an operation"],
  ["0", "show everything"],
  ["P N", "previous or next in the row"],
  ["↑ ↓", "the row above or below"],
  ["[ ]", "along the critical path"],
  ["C B", "to the cause, and back"],
  ["Esc", "clear"],
];

/** @param {HTMLElement} node @param {View} view @param {TrackStrip} tracks */
function listenToWheel(node, view, tracks) {
  // One turn of the wheel keeps its meaning: scrolling past the timeline must not start to zoom it, and
  // zooming out must not run on into scrolling.
  let last = { at: -Infinity, taken: false };
  /** @param {WheelEvent} event */
  function turn(event) {
    const over = event.target instanceof HTMLCanvasElement && node.contains(event.target);
    const sideways = event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY);
    const useful = sideways || event.deltaY < 0 || view.span < view.model.elapsed;
    const continued = event.timeStamp - last.at < WHEEL_PAUSE_MS;
    last = { at: event.timeStamp, taken: over && (event.ctrlKey || (continued ? last.taken : useful)) };
    if (!last.taken) return;
    event.preventDefault();
    const { left, width } = tracks.plot.canvas.getBoundingClientRect();
    const unit = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30;
    if (sideways) return view.pan((unit * (event.deltaX || event.deltaY)) / width);
    // A pinch on a touchpad comes as small steps with Ctrl.
    const power = -unit * event.deltaY * (event.ctrlKey ? 0.01 : 0.003);
    view.zoom(Math.exp(Math.max(-1, Math.min(1, power))), (event.clientX - left) / width);
  }
  addEventListener("wheel", turn, { passive: false });
}

/** @param {Strip} strip @param {View} view @param {TrackStrip} tracks */
function listenToPointer(strip, view, tracks) {
  const canvas = strip.node.querySelector("canvas");
  if (!canvas) return;
  /** @type {{x: number, y: number, from: number, scrollTop: number} | null} */
  let press = null;
  let dragged = false;
  canvas.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    press = { x: event.clientX, y: event.clientY, from: view.from, scrollTop: tracks.node.scrollTop };
    dragged = false;
    canvas.setPointerCapture(event.pointerId);
  });
  canvas.addEventListener("pointermove", (event) => {
    if (!press) return;
    const dx = Math.round(event.clientX - press.x);
    const dy = event.clientY - press.y;
    dragged ||= Math.hypot(dx, dy) > DRAG_PX;
    if (!dragged) return;
    view.show(press.from, dx / canvas.clientWidth, view.span);
    if (strip === tracks) tracks.node.scrollTop = press.scrollTop - dy;
  });
  canvas.addEventListener("lostpointercapture", () => (press = null));
  canvas.addEventListener("click", (event) => {
    if (dragged || !strip.hit) return;
    const hit = strip.hit(event);
    view.select(hit ? hit.lane.operation[hit.index] : -1);
  });
  if (strip.hit) canvas.addEventListener("dblclick", () => view.zoomToSelection());
}

/** @param {HTMLElement} node @param {View} view */
function listenToKeys(node, view) {
  /** @type {Record<string, () => void>} */
  const actions = {
    "+": () => view.zoom(2),
    "=": () => view.zoom(2),
    "-": () => view.zoom(0.5),
    0: () => view.showAll(),
    arrowleft: () => view.pan(-0.15),
    arrowright: () => view.pan(0.15),
    arrowup: () => view.goTo(inNextTrack(view, -1)),
    arrowdown: () => view.goTo(inNextTrack(view, 1)),
    p: () => view.goTo(nextInLane(view, -1)),
    n: () => view.goTo(nextInLane(view, 1)),
    "[": () => view.goTo(nextOnPath(view, -1)),
    "]": () => view.goTo(nextOnPath(view, 1)),
    c: () => view.follow(view.model.cause[view.selected] ?? -1),
    b: () => view.back(),
    f: () => view.zoomToSelection(),
    escape: () => (view.selected >= 0 ? view.select(-1) : view.toggleSpotlight(null)),
  };
  node.addEventListener("keydown", (event) => {
    const action = actions[event.key.toLowerCase()];
    if (!action || event.ctrlKey || event.metaKey || event.target instanceof HTMLSelectElement) return;
    event.preventDefault();
    action();
  });
}

/** @param {View} view @param {1 | -1} direction */
function inNextTrack({ model, selected, from, span }, direction) {
  const time = selected < 0 ? from + span / 2 : model.start[selected];
  const first = selected < 0 ? 0 : model.track[selected] + direction;
  for (let index = first; index >= 0 && index < model.tracks.length; index += direction) {
    const lane = model.tracks[index].lanes[0];
    const row = lane ? lane.operation[lane.nearest(time)] : -1;
    // A kernel stands for a task of another track.
    if (model.track[row] === index) return row;
  }
  return -1;
}

/** @param {View} view @param {1 | -1} direction */
function nextInLane(view, direction) {
  const { model, selected } = view;
  if (selected < 0) return inNextTrack(view, 1);
  const place = model.placeOf(selected);
  const lane = model.tracks[model.track[selected]].lanes[place.lane];
  const here = place.index >= 0 ? place.index : lane.nearest(model.start[selected]);
  for (let index = here + direction; index >= 0 && index < lane.length; index += direction) {
    // Stopping where a task resumes would lead back to its start.
    const row = lane.operation[index];
    if (lane.from[index] === model.start[row]) return row;
  }
  return -1;
}

/** @param {View} view @param {1 | -1} direction */
function nextOnPath({ model, selected, from }, direction) {
  const { operation, to } = model.path;
  const here = model.pathStep[selected] ?? -1;
  const nearest = Math.min(to.length - 1, lowerBound(to, model.start[selected] ?? from));
  for (let step = here >= 0 ? here + direction : nearest; step >= 0 && step < to.length; step += direction)
    if (model.pathStep[operation[step]] === step) return operation[step];
  return -1;
}
