// The timeline's card: its strips, toolbar, tooltip and inspector.

/** @param {View} view @param {Palette} palette */
function timelineCard(view, palette) {
  const { model } = view;
  if (model.tracks.length === 0 && model.memory.length === 0) {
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
  const node = element(
    "section",
    { id: "timeline", class: "card" },
    timelineToolbar(view),
    model.omitted > 0 && aggregationNotice(model),
    legend(view, palette),
    element("div", "panes", stack, inspector(view, palette)),
  );

  keepDrawn(view, palette, strips, tracks);
  listenToWheel(stack, view, tracks);
  listenToKeys(node, view);
  for (const strip of strips) listenToPointer(strip, view, tracks);
  followPointer(stack, view, palette, strips);
  view.on("reveal", () => {
    if (node.contains(document.activeElement)) return;
    stack.focus({ preventScroll: true });
    node.scrollIntoView({ block: "nearest" });
  });
  return { node, tracks };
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
  view.on("selection", () => redraw([tracks]));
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
    `Of ${formatCount(count + omitted, "operation")} it draws ${formatNumber(count)}: those on the critical path first, ` +
      "then the longest. The grey bands show how busy each row was. Charts and tables count them all.",
  );
}

/** @param {View} view @param {Palette} palette */
function legend(view, palette) {
  const { report, longest, failures, pathLane } = view.model;
  const drawn = [...report.kinds.keys()].filter((kind) => longest[kind] >= 0);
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
    failures.size > 0 && key("failed", "failed"),
    !!pathLane?.detail.includes(QUEUED) && key("queued", "queued"),
    !!pathLane?.detail.includes(OUTSIDE) && key("outside", "between operations"),
    guest,
  );
}

/** @param {HTMLElement} stack @param {View} view @param {Palette} palette @param {Strip[]} strips */
function followPointer(stack, view, palette, strips) {
  const rule = element("div", { class: "rule", hidden: "" });
  const tip = element("div", { class: "tip", role: "tooltip", hidden: "" });
  stack.append(rule, tip);
  function hide() {
    rule.hidden = tip.hidden = true;
    for (const strip of strips) strip.read?.(null);
  }
  stack.addEventListener("pointerleave", hide);
  view.on("range", () => (tip.hidden = true));
  stack.addEventListener("pointermove", (event) => {
    const canvas = event.target;
    if (!(canvas instanceof HTMLCanvasElement) || event.buttons !== 0) return hide();
    const { left, width } = canvas.getBoundingClientRect();
    const x = Math.max(0, event.clientX - left);
    const hit = strips.find((strip) => strip.node.contains(canvas))?.hit?.(event);
    rule.style.left = `${event.clientX - stack.getBoundingClientRect().left}px`;
    for (const strip of strips) strip.read?.(x);
    canvas.style.cursor = hit && hit.lane.operation[hit.index] >= 0 ? "pointer" : "";
    if (hit) fill(tip, ...describePiece(view.model, palette, hit));
    else fill(tip, formatInstant(view.from + (x / width) * view.span, view.span / width));
    rule.hidden = tip.hidden = false;
    const room = document.documentElement.clientWidth - tip.offsetWidth - 8;
    const below = event.clientY + 18 + tip.offsetHeight < innerHeight;
    tip.style.left = `${Math.min(event.clientX + 12, room)}px`;
    tip.style.top = `${event.clientY + (below ? 18 : -10 - tip.offsetHeight)}px`;
  });
}

/** @param {Model} model @param {Palette} palette @param {Hit} hit @returns {Child[]} */
function describePiece(model, palette, { lane, index }) {
  const row = lane.operation[index];
  const ns = lane.to[index] - lane.from[index];
  const notes = [formatTime(ns)];
  if (row >= 0) {
    const whole = model.end[row] - model.start[row];
    if (lane.detail[index] !== RUNNING) notes.push(model.nameOf(row));
    else if (whole > ns) notes[0] += ` of ${formatTime(whole)}`;
    if (model.failures.has(row)) notes.push("failed");
    if (model.pathStep[row] >= 0) notes.push("on the critical path");
  }
  const colour = SLOT_COLOURS[palette.slotOf(lane, index, null)];
  return [
    element("b", {}, swatch(colour), named(model.labelOf(lane, index))),
    element("div", "muted", notes.join(" · ")),
  ];
}
