// The panel beside the timeline: the selected operation, or where to begin.

const SUGGESTIONS = 5;

/** @param {View} view @param {Palette} palette */
function inspector(view, palette) {
  const { model } = view;
  const node = element("aside", { id: "inspector", tabindex: "-1", "aria-live": "polite" });
  /** @param {number} row */
  const link = (row) =>
    button(
      "link",
      () => view.follow(row),
      swatch(palette.colourOfKind(model.kind[row])),
      named(model.nameOf(row)),
    );
  const opening = introduction(model, link);
  function update() {
    // The button that had the focus is about to go, and the keys would go with it.
    if (node.contains(document.activeElement)) node.focus({ preventScroll: true });
    fill(node, ...(view.selected < 0 ? opening : explanation(view, palette, link)));
  }
  view.on("selection", update);
  update();
  return node;
}

/** The longest steps of the critical path, or else the longest operation of each leading kind. @param {Model} model */
function suggestions(model) {
  /** @type {{row: number, ns: number}[]} */
  let best = [];
  /** @param {number} row @param {number} ns */
  function offer(row, ns) {
    if (row < 0 || (best.length === SUGGESTIONS && ns <= best[SUGGESTIONS - 1].ns)) return;
    best = [...best, { row, ns }].sort((a, b) => b.ns - a.ns).slice(0, SUGGESTIONS);
  }
  const { operation, from, to } = model.path;
  operation.forEach((row, step) => offer(row, to[step] - from[step]));
  if (best.length > 0) return { title: "Longest critical steps, with queueing", best };
  for (const row of model.longest) offer(row, model.end[row] - model.start[row]);
  return { title: "Longest of their kinds", best };
}

/** @param {Model} model @param {(row: number) => Node} link @returns {Child[]} */
function introduction(model, link) {
  const { title, best } = suggestions(model);
  const items = best.map(({ row, ns }) =>
    element("li", {}, link(row), element("span", "muted", formatTime(ns))),
  );
  return [
    element("h3", {}, "Why did it start then?"),
    element("p", "muted", "Click an operation to see what it waited for."),
    best.length > 0 && element("h4", {}, title),
    element("ul", "suggestions", ...items),
    element("details", {}, element("summary", {}, "Mouse and keys"), facts(CONTROLS)),
  ];
}

/** @param {View} view @param {Palette} palette @param {(row: number) => Node} link @returns {Child[]} */
function explanation(view, palette, link) {
  const { model, selected: row } = view;
  const reasons = new Reasons(model, row, link);
  const kind = model.report.kinds[model.kind[row]];
  const failure = model.failures.get(row);
  const placement = model.placementOf(row);
  const sentences = reasons
    .sentences()
    .map(([colour, words]) => element("li", { style: `border-color: var(--${colour})` }, ...glued(words)));
  return [
    element(
      "div",
      "toolbar",
      element("h3", {}, swatch(palette.colourOfKind(model.kind[row])), named(kind.name)),
      button({ class: "tool quiet", "aria-label": "Clear the selection" }, () => view.select(-1), "×"),
    ),
    element(
      "p",
      "muted",
      `${kind.type} on `,
      named(reasons.track.name),
      model.pathStep[row] >= 0 && element("span", "badge", "critical path"),
    ),
    failure !== undefined &&
      element("p", "notice failure", element("b", {}, "Failed: "), element("bdi", {}, failure)),
    placement !== undefined && element("p", "muted placement", "Allowed to run on ", named(placement)),
    lifeBar(reasons),
    element("ol", "reasons", ...sentences),
    facts([
      ["Created", reasons.instant(reasons.created)],
      ["Ready", reasons.instant(reasons.ready)],
      ["Started", reasons.instant(reasons.start)],
      ["Ended", reasons.instant(model.end[row])],
      ["Kind’s median", formatTime(kind.median_ns)],
    ]),
    element(
      "div",
      "actions",
      button("tool", () => view.zoomToSelection(), "Zoom to it"),
      view.trail.length > 0 && button("tool", () => view.back(), "Back"),
    ),
  ];
}

/** Keeps punctuation with the name before it: a line may break after any inline block. @param {Child[]} words */
function glued(words) {
  /** @type {Child[]} */
  const result = [];
  for (const word of words) {
    if (typeof word === "string" && /^[.,]/.test(word) && result.at(-1) instanceof Node)
      result.push(element("span", "glued", result.pop() ?? null, word[0]), word.slice(1));
    else result.push(word);
  }
  return result;
}

/** @param {Reasons} reasons */
function lifeBar({ waiting, queued, running, blocked }) {
  return breakdown(
    phaseParts({ waiting_ns: waiting, queued_ns: queued, running_ns: running, blocked_ns: blocked }),
  );
}

/** @param {Phases} time @returns {Part[]} */
function phaseParts(time) {
  return [
    { label: "Waiting", ns: time.waiting_ns, colour: "waiting", hint: "For its inputs" },
    { label: "Queued", ns: time.queued_ns, colour: "queued", hint: "Ready, but without a processor" },
    { label: "Running", ns: time.running_ns, colour: "running" },
    { label: "Blocked", ns: time.blocked_ns, colour: "blocked", hint: "In a wait inside the task" },
  ];
}
