// The timeline's card: its strips, toolbar, legend and inspector.

/** @param {View} view @param {Palette} palette */
function timelineCard(view, palette) {
  const { model } = view;
  if (model.tracks.length === 0 && model.memory.length === 0 && model.unstarted.kind.length === 0) {
    const note = emptyState("No task or transfer started during this recording.");
    return { node: card("timeline", "Timeline", note), tracks: null };
  }
  const tracks = new TrackStrip(view, palette);
  /** @type {Strip[]} */
  const strips = [
    axisStrip(view, palette),
    ...(model.pathLane ? [pathStrip(view, palette, model.pathLane)] : []),
    tracks,
    ...chartStrips(view, palette),
  ];
  const label = "Timeline. Arrow keys pan and select, plus and minus zoom.";
  const stack = element(
    "div",
    { class: "stack", tabindex: "0", role: "application", "aria-label": label },
    ...strips.map((strip) => strip.node),
  );
  const panel = inspector(view, palette);
  const node = element(
    "section",
    { id: "timeline", class: "card" },
    timelineToolbar(view),
    model.omitted > 0 && aggregationNotice(model),
    model.omittedCalls > 0 && omittedCallsNotice(model),
    legend(view, palette),
    element("div", "panes", stack, panel),
  );

  keepDrawn(view, palette, strips, tracks);
  listenToWheel(stack, view, tracks);
  listenToKeys(stack, view);
  for (const strip of strips) listenToPointer(strip, view, tracks);
  followPointer(stack, view, palette, strips);
  view.on("reveal", () => {
    if (!node.contains(document.activeElement)) stack.focus({ preventScroll: true });
    bringIntoWindow(stack, tracks.node, panel);
  });
  return { node, tracks };
}

/**
 * Scrolls the page until the rows and the inspector are both in the window. The style sheet makes them fit,
 * and their sizes do not depend on what is selected, so a further selection moves nothing.
 * @param {HTMLElement} stack @param {HTMLElement} rows @param {HTMLElement} panel
 */
function bringIntoWindow(stack, rows, panel) {
  const { top, right } = stack.getBoundingClientRect();
  const rowsEnd = rows.getBoundingClientRect().bottom;
  const { left, height } = panel.getBoundingClientRect();
  const bottom = left >= right ? Math.max(rowsEnd, top + height) : rowsEnd + height;
  const distance = Math.min(top, Math.max(0, bottom - innerHeight));
  if (Math.abs(distance) >= 1) scrollBy(0, distance);
}

/** Draws at most once a frame. @param {View} view @param {Palette} palette @param {Strip[]} strips @param {TrackStrip} tracks */
function keepDrawn(view, palette, strips, tracks) {
  /** @type {Set<Strip>} */
  const stale = new Set();
  function draw() {
    for (const strip of stale) strip.draw();
    stale.clear();
  }
  /** @param {Strip[]} changed */
  function redraw(changed) {
    if (stale.size === 0) requestAnimationFrame(draw);
    for (const strip of changed) stale.add(strip);
  }
  view.on("range", () => redraw(strips));
  view.on("spotlight", () => redraw(strips));
  view.on("selection", () => redraw(strips.filter((strip) => strip.hit)));
  tracks.node.addEventListener("scroll", () => redraw([tracks]));
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => {
    palette.theme = readTheme();
    redraw(strips);
  });
  // The browser's zoom changes the pixel ratio, and not always the size.
  addEventListener("resize", () => redraw(strips));
  new ResizeObserver(() => {
    // The other strips leave room for the tracks' scroll bar, so that their times line up.
    const { offsetWidth, clientWidth, parentElement } = tracks.node;
    parentElement?.style.setProperty("--gutter", `${offsetWidth - clientWidth}px`);
    for (const strip of strips) strip.draw();
  }).observe(tracks.node);
}

/** @param {View} view @param {Spotlight} spotlight @param {Record<string, string>} attributes @param {Child[]} label */
function spotlightButton(view, spotlight, attributes, ...label) {
  const node = button(attributes, () => view.toggleSpotlight(spotlight), ...label);
  const update = () => node.setAttribute("aria-pressed", String(view.spotlight === spotlight));
  view.on("spotlight", update);
  update();
  return node;
}

/** @param {View} view */
function timelineToolbar(view) {
  const fade = { class: "tool", title: "Fade what is not on the critical path" };
  return element(
    "div",
    "toolbar",
    element("h2", {}, "Timeline"),
    view.model.pathLane
      ? spotlightButton(view, "path", fade, element("span", "dash"), "Critical path")
      : null,
    element(
      "div",
      "zoom",
      button({ class: "tool", "aria-label": "Zoom out" }, () => view.zoom(0.5), "−"),
      button({ class: "tool", "aria-label": "Zoom in" }, () => view.zoom(2), "+"),
      button("tool", () => view.showAll(), "Show all"),
    ),
  );
}

/** @param {Model} model */
function aggregationNotice({ count, omitted }) {
  return element(
    "p",
    "notice aggregated",
    element("b", {}, "This timeline is aggregated. "),
    `Of ${formatCount(count + omitted, "operation")} it draws ${formatNumber(count)}: the longest of each kind, failures and the unfinished, ` +
      "the critical path, and then the longest others. The grey bands show how busy each row was. Charts and tables count them all.",
  );
}

/** @param {Model} model */
function omittedCallsNotice({ calls, omittedCalls }) {
  const all = formatNumber(calls.from.length + omittedCalls);
  const text = `Of ${all} calls of regions it draws the ${formatNumber(calls.from.length)} longest. Tables count them all.`;
  return element("p", "notice aggregated", text);
}

/** Its label alone if there is nothing to show. @param {View} view @param {Target | null} target @param {Child[]} label */
function timelineLink(view, target, ...label) {
  if (!target) return element("span", "unlinked", ...label);
  return button({ class: "link", title: "Show it in the timeline" }, () => view.goTo(target), ...label);
}

/** @param {View} view @param {Palette} palette */
function legend(view, palette) {
  const { report, isDrawn, failures, pathLane, calls } = view.model;
  const drawn = [...report.kinds.keys()].filter((kind) => isDrawn[kind]);
  const chip = { class: "chip", title: "Fade the other kinds" };
  /** @param {number} kind */
  const label = (kind) => [swatch(palette.colourOfKind(kind)), named(report.kinds[kind].name)];
  /** @param {string} colour @param {string} text */
  const key = (colour, text) => element("span", "chip muted", swatch(colour), text);

  // The table of kinds can single out one that has no colour of its own.
  const guest = element("span");
  view.on("spotlight", () => {
    const kind = view.spotlight;
    if (typeof kind !== "number" || palette.kindSlots[kind] !== OTHER_SLOT) return fill(guest);
    fill(
      guest,
      button({ ...chip, "aria-pressed": "true" }, () => view.toggleSpotlight(null), ...label(kind)),
    );
  });
  return element(
    "div",
    "legend",
    ...drawn.slice(0, OTHER_SLOT).map((kind) => spotlightButton(view, kind, chip, ...label(kind))),
    drawn.length > OTHER_SLOT && key("other", formatCount(drawn.length - OTHER_SLOT, "other kind")),
    calls.from.length > 0 && key("region", "regions"),
    failures.size > 0 && key("failed", "failed"),
    !!pathLane?.detail.includes(QUEUED) && key("queued", "queued"),
    !!pathLane?.detail.includes(OUTSIDE) && key("outside", "between operations"),
    guest,
  );
}
