// The rule and the tooltip that follow the pointer over the timeline.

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
    canvas.style.cursor = hit?.target ? "pointer" : "";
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
function describePiece(model, palette, { lane, index, target }) {
  const notes = [formatTime(lane.to[index] - lane.from[index])];
  if (target) {
    const { row, step, work } = target;
    // In a row, a piece may have been cut short by a wait or by crowding, and its own length says nothing.
    const { from, to } = extentOf(model, target);
    const isQueueing = lane.detail[index] === QUEUED;
    if (step === undefined) notes[0] = formatTime(to - from);
    else if (!isQueueing && to - from > lane.to[index] - lane.from[index])
      notes[0] += ` of ${formatTime(to - from)}`;
    const blocked = step === undefined && work === undefined ? model.waitsOf(row) : [];
    if (blocked.length > 0)
      notes.push(`${formatTime(blocked.reduce((sum, { ns }) => sum + ns, 0))} of it blocked`);
    if (isQueueing || work !== undefined) notes.push(model.nameOf(row));
    notes.push(model.tagsOf(row) ?? "");
    if (model.failures.has(row)) notes.push("failed");
    if (model.unfinished.has(row)) notes.push("unfinished");
    if (model.pathStep[row] >= 0) notes.push("on the critical path");
  }
  const colour = SLOT_COLOURS[palette.slotOf(lane, index, null)];
  return [
    element("b", {}, swatch(colour), named(model.labelOf(lane, index))),
    element("div", "muted", notes.filter(Boolean).join(" · ")),
  ];
}
