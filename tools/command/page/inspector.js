// The panel beside the timeline: what is selected, or where to begin.

const SUGGESTIONS = 5;

/** @typedef {(target: Target) => HTMLElement} Link Makes a button that selects something. */

/** @param {View} view @param {Palette} palette */
function inspector(view, palette) {
  const { model } = view;
  /** @param {Target} target */
  const label = (target) => [swatch(palette.colourOf(target)), named(nameOf(model, target))];
  /** @type {Link} */
  const link = (target) => button("link", () => view.goTo(target), ...label(target));

  // The buttons stay in one place, so that they can be clicked again and again.
  const title = element("h3");
  const back = button("tool", () => view.back(), "Back");
  const actions = element(
    "div",
    "actions",
    back,
    button({ class: "tool", "aria-label": "Zoom to it" }, () => view.zoomToSelection(), "Zoom"),
    button({ class: "tool quiet", "aria-label": "Clear the selection" }, () => view.select(null), "×"),
  );
  const body = element("div", "explanation");
  const node = element(
    "aside",
    { id: "inspector", tabindex: "-1", "aria-live": "polite" },
    element("div", "toolbar", title, actions),
    body,
  );
  const opening = introduction(model, link);
  function update() {
    const { target } = view;
    // The button that had the focus is about to go.
    if (body.contains(document.activeElement)) node.focus({ preventScroll: true });
    node.classList.toggle("open", target !== null);
    back.disabled = view.trail.length === 0;
    fill(title, ...(target ? label(target) : ["Why did it start then?"]));
    fill(body, ...(target ? explanation(model, target, link) : opening));
    body.scrollTop = 0;
  }
  view.on("selection", update);
  update();
  return node;
}

/** The longest steps of the critical path, or else the longest operation of each leading kind. @param {Model} model */
function suggestions(model) {
  /** @type {{target: Target, ns: number}[]} */
  let best = [];
  /** @param {Target | null} target @param {number} ns */
  function offer(target, ns) {
    if (!target || (best.length === SUGGESTIONS && ns <= best[SUGGESTIONS - 1].ns)) return;
    best = [...best, { target, ns }].sort((a, b) => b.ns - a.ns).slice(0, SUGGESTIONS);
  }
  const { from, to } = model.path;
  from.forEach((time, step) => offer(stepTarget(model, step), to[step] - time));
  if (best.length > 0) return { title: "Longest critical steps, with queueing", best };
  for (const row of model.longest) offer(operationTarget(row), model.end[row] - model.start[row]);
  return { title: "Longest of their kinds", best };
}

/** @param {Model} model @param {Link} link @returns {Child[]} */
function introduction(model, link) {
  const { title, best } = suggestions(model);
  const items = best.map(({ target, ns }) =>
    element("li", {}, link(target), element("span", "muted", formatTime(ns))),
  );
  return [
    element("p", "muted", "Click an operation to see what it waited for."),
    best.length > 0 && element("h4", {}, title),
    element("ul", "suggestions", ...items),
    element("details", {}, element("summary", {}, "Mouse and keys"), facts(CONTROLS)),
  ];
}
