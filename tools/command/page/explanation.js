// What the inspector says about an operation, a piece of work on a GPU or a call of a region.

const LISTED_LINKS = 8;

/** @param {Model} model @param {Target} target @param {Link} link @returns {Child[]} */
function explanation(model, target, link) {
  if (target.work !== undefined) return explainDeviceWork(model, target, link);
  if (target.call !== undefined) return explainCall(model, target, target.call);
  if (target.unstarted !== undefined) return explainUnstarted(model, target, target.unstarted, link);
  return explainOperation(model, target, link);
}

/** @param {Model} model @param {Target} target @param {Link} link @returns {Child[]} */
function explainOperation(model, target, link) {
  const { row, step } = target;
  const reasons = new Reasons(model, row, link);
  const kind = model.report.kinds[model.kind[row]];
  const placement = model.placementOf(row);
  const state = model.unfinished.get(row);
  const { from, to } = model.path;
  return [
    element(
      "p",
      "muted",
      `${kind.type} on `,
      named(reasons.track.name),
      model.pathStep[row] >= 0 && element("span", "badge", "critical path"),
    ),
    state !== undefined &&
      element("p", "notice unfinished", element("b", {}, "Unfinished: "), `it was ${state} when last seen.`),
    model.report.window !== null &&
      (reasons.created === 0 || model.end[row] === model.elapsed) &&
      element("p", "notice cut", "These times are cut at the ends of the window."),
    ...failureNotes(model, target, link),
    step !== undefined &&
      element(
        "p",
        "step",
        `This step of the critical path took ${formatTime(to[step] - from[step])}, from ${reasons.instant(from[step])}.`,
      ),
    sentenceList(reasons.sentences()),
    lifeBar(reasons),
    placement !== undefined && element("p", "muted placement", "Allowed to run on ", named(placement)),
    facts([
      ...originFacts(model.sourceOf(row), model.tagsOf(row)),
      ["Created", reasons.instant(reasons.created)],
      ["Ready", reasons.instant(reasons.ready)],
      ["Started", reasons.instant(reasons.start)],
      [state === undefined ? "Ended" : "Last seen", reasons.instant(model.end[row])],
      ["Kind’s median", kind.running_median_ns !== null && `${formatTime(kind.running_median_ns)} running`],
    ]),
  ];
}

/** @param {Model} model @param {Target} target @param {Link} link @returns {Child[]} */
function explainDeviceWork(model, target, link) {
  const extent = extentOf(model, target);
  const { row } = target;
  const delay = formatTime(Math.max(0, extent.from - model.start[row]));
  return [
    element("p", "muted", "work on ", named(model.tracks[extent.track].name)),
    sentenceList([
      ["queued", ["It came from ", link({ row }), `, which had started ${delay} before.`]],
      ["running", ["It ran for ", strongTime(extent.to - extent.from), "."]],
    ]),
    facts([...originFacts(model.sourceOf(row), model.tagsOf(row)), ...extentFacts(extent)]),
  ];
}

/** @param {Model} model @param {Target} target @param {number} call @returns {Child[]} */
function explainCall(model, target, call) {
  const extent = extentOf(model, target);
  return [
    element("p", "muted", "region on ", named(model.tracks[extent.track].name)),
    sentenceList([["running", ["It ran for ", strongTime(extent.to - extent.from), "."]]]),
    facts([["Call path", named(model.callPath(call).join(" > "))], ...extentFacts(extent)]),
  ];
}

/** @param {Model} model @param {Target} target @param {number} index @param {Link} link @returns {Child[]} */
function explainUnstarted(model, target, index, link) {
  const { kind, at, source, tags } = model.unstarted;
  const cause = model.failures.causeOf(index);
  return [
    element("p", "muted", `${model.report.kinds[kind[index]].type} that never started`),
    ...failureNotes(model, target, link),
    cause && sentenceList([["failed", ["It was cancelled because of ", link(cause), "."]]]),
    facts([...originFacts(model.sources[source[index]], tags[index]), ["Failed at", formatTime(at[index])]]),
  ];
}

/** Why it failed, and what else failed because of it. @param {Model} model @param {Target} target @param {Link} link @returns {Child[]} */
function failureNotes({ failures }, target, link) {
  const reason = failures.reasonOf(target);
  const consequences = failures.consequencesOf(target);
  const more = consequences.length - LISTED_LINKS;
  return [
    reason !== undefined &&
      element("p", "notice failure", element("b", {}, "Failed: "), element("bdi", {}, reason)),
    consequences.length > 0 &&
      element(
        "div",
        "consequences",
        `It cancelled ${formatCount(consequences.length, "operation")}:`,
        ...consequences.slice(0, LISTED_LINKS).map(link),
        more > 0 && `and ${formatNumber(more)} more`,
      ),
  ];
}

/** @param {string | undefined} source @param {string | undefined} tags @returns {Fact[]} */
function originFacts(source, tags) {
  return [
    ["Source", !!source && named(source)],
    ["Size and tags", !!tags && named(tags)],
  ];
}

/** @param {Extent} extent @returns {Fact[]} */
function extentFacts({ from, to }) {
  const resolution = Math.min(to / 100, (to - from) / 10);
  return [
    ["Started", formatInstant(from, resolution, to)],
    ["Ended", formatInstant(to, resolution)],
  ];
}

/** @param {[colour: string, words: Child[]][]} sentences */
function sentenceList(sentences) {
  const items = sentences.map(([colour, words]) =>
    element("li", { style: `border-color: var(--${colour})` }, ...glued(words)),
  );
  return element("ol", "reasons", ...items);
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
  return breakdown([
    { label: "Waiting", ns: waiting, colour: "waiting", hint: "For its inputs" },
    { label: "Queued", ns: queued, colour: "queued", hint: "Ready, but without a processor" },
    { label: "Running", ns: running, colour: "running" },
    { label: "Blocked", ns: blocked, colour: "blocked", hint: "In a wait inside the task" },
  ]);
}
