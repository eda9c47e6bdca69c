// The timeline's mouse, touch and keys.

const DRAG_PX = 4;
const WHEEL_PAUSE_MS = 300;

/** @type {[keys: string, action: string][]} */
const CONTROLS = [
  ["Wheel", "zoom, or scroll the rows if they do not fit"],
  ["Ctrl and wheel, + −", "zoom"],
  ["Drag, ← →", "pan"],
  ["Double click, F", "zoom to the selection"],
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
    const scrollsRows = over && event.target === tracks.plot.canvas && tracks.scrolls;
    const useful = sideways || (!scrollsRows && (event.deltaY < 0 || view.span < view.model.elapsed));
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
  if (!strip.hit) return;

  // A selection may scroll the page, so the second click of two can land anywhere.
  let clicked = false;
  /** @param {MouseEvent} event */
  function click(event) {
    if (event.detail === 2) {
      if (!clicked) return;
      event.stopPropagation();
      return view.zoomToSelection();
    }
    clicked = event.target === canvas && !dragged;
    if (clicked) view.select(strip.hit?.(event)?.target ?? null);
  }
  addEventListener("click", click, { capture: true });
}

/** The keys work wherever the focus is, but for a field that takes them itself. @param {HTMLElement} stack @param {View} view */
function listenToKeys(stack, view) {
  /** @type {Record<string, () => void>} */
  const actions = {
    "+": () => view.zoom(2),
    "=": () => view.zoom(2),
    "-": () => view.zoom(0.5),
    0: () => view.showAll(),
    arrowleft: () => view.pan(-0.15),
    arrowright: () => view.pan(0.15),
    arrowup: () => view.goTo(inNextLane(view, -1)),
    arrowdown: () => view.goTo(inNextLane(view, 1)),
    p: () => view.goTo(nextInLane(view, -1)),
    n: () => view.goTo(nextInLane(view, 1)),
    "[": () => view.goTo(nextOnPath(view, -1)),
    "]": () => view.goTo(nextOnPath(view, 1)),
    c: () => view.goTo(causeOfSelection(view)),
    b: () => view.back(),
    f: () => view.zoomToSelection(),
    escape: () => (view.target ? view.select(null) : view.toggleSpotlight(null)),
  };
  addEventListener("keydown", (event) => {
    const key = event.key.toLowerCase();
    const isTyping = event.target instanceof HTMLSelectElement || event.target instanceof HTMLInputElement;
    // Many keyboards need AltGr or Option for brackets.
    const isShortcut =
      event.metaKey || (event.ctrlKey && !event.altKey) || (event.altKey && !"[]".includes(key));
    if (!actions[key] || isTyping || isShortcut) return;
    const { top, bottom } = stack.getBoundingClientRect();
    const isInSight = bottom > 0 && top < innerHeight;
    // Elsewhere on the page, these two still scroll it.
    if (!isInSight && (key === "arrowup" || key === "arrowdown")) return;
    event.preventDefault();
    if (!isInSight && key !== "escape") stack.scrollIntoView({ block: "nearest" });
    actions[key]();
  });
}
