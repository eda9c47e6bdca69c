// The smaller tables. Those with nothing to list are left out.

/** @param {CriticalPath} path @param {number} boundWork */
function spanSentences({ work_ns, span_ns, unknown_dependencies: unknown }, boundWork) {
  const sentences = [
    `Of ${formatTime(work_ns)} of work, the longest chain of dependencies takes ${formatTime(span_ns)}.`,
    boundWork > span_ns &&
      `The speed-up bound counts ${formatTime(boundWork)} of work which is bound to its processor.`,
    unknown > 0 &&
      `Dependencies that the recording cannot trace, and the span leaves out: ${formatNumber(unknown)}.`,
  ];
  return sentences.filter(Boolean).join(" ");
}

/** @param {View} view @param {CriticalPath} path */
function pathCards(view, path) {
  return [
    tableCard(
      "path-kinds",
      "On the critical path",
      path.kinds,
      [
        nameColumn("Kind", (kind) => kind.name),
        numberColumn("Steps", (kind) => kind.steps, formatNumber),
        numberColumn("Running", (kind) => kind.running_ns, formatTime),
        numberColumn("Queued", (kind) => kind.queued_ns, formatTime),
        shareColumn("Share", (kind) => (kind.running_ns + kind.queued_ns) / (path.length_ns || 1)),
      ],
      "What decided the end of this run.",
    ),
    stepsCard(view, path),
    tableCard(
      "span-kinds",
      "On the span",
      path.span_kinds,
      [
        nameColumn("Kind", (kind) => kind.name),
        numberColumn("Running", (kind) => kind.running_ns, formatTime),
        shareColumn("Share", (kind) => kind.running_ns / (path.span_ns || 1)),
      ],
      spanSentences(path, view.model.headline.bound_work_ns),
    ),
  ];
}

/** A column of names that lead to the timeline. @template T @param {View} view @param {string} title @param {(item: T) => string} key @param {(item: T) => Target | null} target @returns {Column<T>} */
function linkColumn(view, title, key, target) {
  return { title, key, cell: (item) => timelineLink(view, target(item), named(key(item))) };
}

/** @param {View} view @param {CriticalPath} path */
function stepsCard(view, { steps, unlisted_steps }) {
  const { model } = view;
  /** @param {PathStep} step */
  function target({ from_ns, to_ns }) {
    const { from, to } = model.path;
    for (let step = lowerBound(to, to_ns); to[step] === to_ns; step++)
      if (from[step] === from_ns) return stepTarget(model, step);
    return null;
  }
  return tableCard(
    "steps",
    "Steps of the critical path",
    [...steps].sort((a, b) => b.to_ns - b.from_ns - (a.to_ns - a.from_ns)),
    [
      linkColumn(view, "Step", (step) => step.name ?? "(between operations)", target),
      numberColumn("At", (step) => step.from_ns, formatTime),
      numberColumn("Length", (step) => step.to_ns - step.from_ns, formatTime),
      numberColumn("Queued", (step) => step.queued_ns, formatTime),
      numberColumn("Running", (step) => step.running_ns, formatTime),
      nameColumn("On", (step) => step.track ?? UNKNOWN),
      nameColumn("Reached by", ({ name, via }) => (name === null && via === "outside" ? UNKNOWN : via)),
    ],
    unlisted_steps > 0 ? `The longest of ${formatCount(steps.length + unlisted_steps, "step")}.` : "",
  );
}

/** @param {View} view */
function failuresCard(view) {
  const { failures, unlisted_failures: unlisted } = view.model.report;
  return tableCard(
    "failures",
    "Failures",
    failures,
    [
      linkColumn(
        view,
        "Kind",
        (failure) => failure.name,
        (failure) => view.model.failures.firstOf(failure),
      ),
      numberColumn("Count", (failure) => failure.count, formatNumber),
      numberColumn("First at", (failure) => failure.first_at_ns, formatTime),
      proseColumn("Reason", (failure) => failure.reason),
    ],
    unlisted > 0 ? `The CSV export lists ${formatCount(unlisted, "further failure")}.` : "",
  );
}

/** @param {View} view */
function unfinishedCard(view) {
  const { report, unfinishedRows } = view.model;
  const all = report.unfinished.map((each, index) => ({ ...each, row: unfinishedRows[index] }));
  return tableCard("unfinished", "Unfinished", all, [
    linkColumn(
      view,
      "Kind",
      ({ name, type }) => (type === "task" ? name : `${name} (${type})`),
      (each) => operationTarget(each.row),
    ),
    nameColumn("State", (each) => each.state),
    nameColumn("On", (each) => each.track),
    numberColumn("Started", (each) => each.started_ns, formatTime),
    numberColumn("For", (each) => each.age_ns, formatTime),
    ...ifAny(
      all,
      proseColumn("Source", (each) => each.source ?? ""),
    ),
    ...ifAny(
      all,
      proseColumn("Tags", (each) => each.tags),
    ),
  ]);
}

/** @param {Counter} counter */
function counterNote({ estimated, uncounted, reason }) {
  const notes = [
    estimated > 0 && "estimated",
    reason !== null && `not counted for ${formatCount(uncounted, "task")}: ${reason}`,
  ];
  return notes.filter(Boolean).join(" ");
}

/** @param {Summary} report */
function resourceCards({ processors, transfers, memories, counters }) {
  return [
    tableCard("processors", "Processors", processors, [
      nameColumn("Processor", (processor) => processor.name),
      numberColumn("Operations", (processor) => processor.operations, formatNumber),
      numberColumn("Busy", (processor) => processor.busy_ns, formatTime),
      shareColumn("Utilisation", (processor) => processor.utilisation),
      ...ifAny(
        processors,
        numberColumn("In callbacks", (each) => each.callbacks_ns, formatTime),
      ),
      ...ifAny(
        processors,
        numberColumn("Pinned", (each) => each.pinned ?? null, formatNumber),
      ),
    ]),
    tableCard("transfers", "Transfers", transfers, [
      nameColumn("From", (transfer) => transfer.source ?? "(fill or gather)"),
      nameColumn("To", (transfer) => transfer.target ?? "(scatter)"),
      numberColumn("Count", (transfer) => transfer.count, formatNumber),
      numberColumn("Size", (transfer) => transfer.bytes, formatBytes),
      numberColumn("Time", (transfer) => transfer.time_ns, formatTime),
      numberColumn("Rate", (transfer) => transfer.bytes_per_second, formatRate),
    ]),
    tableCard("memories", "Memories", memories, [
      nameColumn("Memory", (memory) => memory.name),
      numberColumn("Instances", (memory) => memory.instances, formatNumber),
      numberColumn("Peak", (memory) => memory.peak_bytes, formatBytes),
      numberColumn("Peak at", (memory) => memory.peak_at_ns, formatTime),
    ]),
    tableCard("counters", "Counters", counters, [
      nameColumn("Kind", (counter) => counter.kind),
      nameColumn("Counter", (counter) => counter.name),
      numberColumn("Total", (counter) => counter.total, formatNumber),
      numberColumn("Per task", (counter) => counter.mean, formatNumber),
      ...ifAny(
        counters,
        nameColumn("Unit", (counter) => counter.unit ?? ""),
      ),
      numberColumn("Operations", (counter) => counter.operations, formatNumber),
      ...ifAny(counters, proseColumn("Notes", counterNote)),
    ]),
  ];
}

/** @param {Calls} calls @param {Record<string, string>} units */
function regionCounts({ counters }, units) {
  return Object.entries(counters)
    .map(
      ([event, total]) =>
        `${event} ${total === null ? "not counted" : `${formatNumber(total)} ${units[event]}`}`,
    )
    .join(", ");
}

/** The longest call that the timeline draws of each region, by its place and name. @param {Model} model */
function longestCalls({ calls: { region, from, to }, regions }) {
  /** @type {Map<string, number>} */
  const longest = new Map();
  const keys = regions.name.map((name, index) => `${regions.place[index]} ${name}`);
  region.forEach((index, call) => {
    const best = longest.get(keys[index]);
    if (best === undefined || to[call] - from[call] > to[best] - from[best]) longest.set(keys[index], call);
  });
  return longest;
}

/** @param {View} view */
function regionCards(view) {
  const { regions, call_paths: paths, samples, messages } = view.model.report;
  const longest = longestCalls(view.model);
  /** @param {Summary["regions"][number]} region */
  function target({ place, name }) {
    const call = longest.get(`${place} ${name}`);
    return call === undefined ? null : { row: -1, call };
  }
  return [
    tableCard("regions", "Regions", regions, [
      linkColumn(
        view,
        "Region",
        ({ name, place }) => (place === "thread" ? name : `${name} (${place})`),
        target,
      ),
      ...ifAny(
        regions,
        nameColumn("Groups", (region) => region.groups),
      ),
      numberColumn("Calls", (region) => region.calls, formatNumber),
      numberColumn("Child calls", (region) => region.child_calls, formatNumber),
      numberColumn("Inclusive", (region) => region.inclusive_ns, formatTime),
      numberColumn("Exclusive", (region) => region.exclusive_ns, formatTime),
      ...ifAny(
        regions,
        proseColumn("Counters", (region) => regionCounts(region, view.model.eventUnits)),
      ),
    ]),
    tableCard("call-paths", "Call paths", paths, [
      nameColumn(
        "Call path",
        ({ task, regions }) => (task === null ? "" : `${task}: `) + regions.join(" > "),
      ),
      nameColumn("Thread", (path) => path.thread),
      numberColumn("Calls", (path) => path.calls, formatNumber),
      numberColumn("Inclusive", (path) => path.inclusive_ns, formatTime),
      numberColumn("Exclusive", (path) => path.exclusive_ns, formatTime),
    ]),
    tableCard("messages", "Messages", messages, [
      nameColumn("Nodes", ({ from, to }) => `node ${from} to ${to}`),
      numberColumn("Sent", (each) => each.sent, formatNumber),
      numberColumn("Bytes sent", (each) => each.bytes_sent, formatBytes),
      numberColumn("Received", (each) => each.received, formatNumber),
      numberColumn("Bytes received", (each) => each.bytes_received, formatBytes),
    ]),
    tableCard("samples", "Samples", samples, [
      nameColumn("Name", (sample) => sample.name),
      numberColumn("Count", (sample) => sample.count, formatNumber),
      numberColumn("Minimum", (sample) => sample.minimum, formatNumber),
      numberColumn("Mean", (sample) => sample.mean, formatNumber),
      numberColumn("Maximum", (sample) => sample.maximum, formatNumber),
    ]),
  ];
}

/** @param {Summary} report */
function recordingCard({ accounts, complete, processes, clock_error_ns }) {
  /** @param {Record<string, number>} counts */
  const tally = (counts) =>
    Object.entries(counts)
      .filter(([, count], index) => index === 0 || count > 0)
      .map(([word, count]) => `${formatNumber(count)} ${word}`)
      .join(", ");
  const { one_in, recorded, dropped, lost, unfinished, program } = accounts;
  const { requested, ...outcomes } = program;
  return card(
    "recording",
    "Recording",
    facts([
      ["Command", element("bdi", {}, processes[0]?.command.join(" ") ?? UNKNOWN)],
      ["File", complete ? "complete" : "incomplete"],
      ["Sampling", one_in > 1 ? `1 operation in ${formatNumber(one_in)}` : "every operation"],
      ["Responses", tally({ recorded, dropped, lost, unfinished })],
      ["Program’s requests", tally({ requested, ...outcomes })],
      ["Clocks", clock_error_ns > 0 && `agree to within ${formatTime(clock_error_ns)}`],
    ]),
  );
}

/** @param {Summary} report */
function processesCard({ processes }) {
  return tableCard("processes", "Processes", processes.length > 1 ? processes : [], [
    nameColumn("Process", (process) => process.name),
    nameColumn("Host", (process) => process.host),
    proseColumn("Command", (process) => process.command.join(" ")),
  ]);
}

/** @param {View} view */
function detailCards(view) {
  const { report } = view.model;
  const { critical_path: path } = report;
  return element(
    "div",
    "details",
    unfinishedCard(view),
    failuresCard(view),
    ...(path ? pathCards(view, path) : []),
    ...regionCards(view),
    ...resourceCards(report),
    processesCard(report),
    recordingCard(report),
  );
}
