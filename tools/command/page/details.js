// The smaller tables. Those with nothing to list are left out.

/** @template T @param {string} id @param {string} title @param {T[]} items @param {Column<T>[]} columns @param {string} [lead] */
function tableCard(id, title, items, columns, lead) {
  if (items.length === 0) return null;
  return card(id, title, lead ? element("p", "muted", lead) : null, new SortableTable(items, columns).node);
}

/** @template T @param {string} title @param {(item: T) => number} share @returns {Column<T>} */
function shareColumn(title, share) {
  /** @param {T} item */
  const cell = (item) => element("span", "share", meter(share(item), "running"), formatShare(share(item)));
  return { title, key: share, cell, style: "number" };
}

/** @param {CriticalPath} path */
function pathCards(path) {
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
    tableCard(
      "span-kinds",
      "On the span",
      path.span_kinds,
      [
        nameColumn("Kind", (kind) => kind.name),
        numberColumn("Running", (kind) => kind.running_ns, formatTime),
        shareColumn("Share", (kind) => kind.running_ns / (path.span_ns || 1)),
      ],
      `With unlimited processors, ${formatTime(path.work_ns)} of work would still take ${formatTime(path.span_ns)}.`,
    ),
  ];
}

/** @param {Summary} report */
function failuresCard({ failures }) {
  return tableCard("failures", "Failures", failures, [
    nameColumn("Kind", (failure) => failure.name),
    {
      title: "Reason",
      style: "prose",
      key: ({ reason }) => reason,
      cell: ({ reason }) => element("bdi", {}, reason),
    },
    numberColumn("Count", (failure) => failure.count, formatNumber),
    numberColumn("First at", (failure) => failure.first_at_ns, formatTime),
  ]);
}

/** @param {Summary["counters"][number]} counter */
function counterNote({ estimated, uncounted, reason }) {
  const notes = [
    estimated > 0 && `${formatNumber(estimated)} estimated`,
    uncounted > 0 && `${formatNumber(uncounted)} uncounted`,
    reason,
  ];
  return element("bdi", "muted", notes.filter(Boolean).join("; "));
}

/** @param {Summary["processors"][number]} processor */
function pinnedCount({ pinned }) {
  return pinned ?? null;
}

/** @param {Summary} report */
function resourceCards({ processors, transfers, memories, counters }) {
  return [
    tableCard("processors", "Processors", processors, [
      nameColumn("Processor", (processor) => processor.name),
      numberColumn("Operations", (processor) => processor.operations, formatNumber),
      numberColumn("Busy", (processor) => processor.busy_ns, formatTime),
      shareColumn("Utilisation", (processor) => processor.utilisation),
      ...(processors.some(({ pinned }) => pinned) ? [numberColumn("Pinned", pinnedCount, formatNumber)] : []),
    ]),
    tableCard("transfers", "Transfers", transfers, [
      nameColumn("From", (transfer) => transfer.source ?? "(fill or gather)"),
      nameColumn("To", (transfer) => transfer.target ?? UNKNOWN),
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
      numberColumn("Operations", (counter) => counter.operations, formatNumber),
      ...(counters.some(({ estimated, uncounted }) => estimated + uncounted > 0)
        ? [{ title: "Notes", style: "prose", cell: counterNote }]
        : []),
    ]),
  ];
}

/** @param {Summary} report */
function regionCards({ regions, samples }) {
  return [
    tableCard("regions", "Regions", regions, [
      nameColumn("Region", ({ name, place }) => (place === "thread" ? name : `${name} (${place})`)),
      nameColumn("Groups", (region) => region.groups),
      numberColumn("Calls", (region) => region.calls, formatNumber),
      numberColumn("Inclusive", (region) => region.inclusive_ns, formatTime),
      numberColumn("Exclusive", (region) => region.exclusive_ns, formatTime),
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
function recordingCard({ accounts, complete, processes }) {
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
    ]),
  );
}

/** @param {Summary} report */
function detailCards(report) {
  const { time, critical_path: path } = report;
  const parts = phaseParts(time);
  return element(
    "div",
    "details",
    failuresCard(report),
    ...(path ? pathCards(path) : []),
    ...regionCards(report),
    ...resourceCards(report),
    parts.some((part) => part.ns > 0) &&
      card(
        "phases",
        "From launch to end",
        element("p", "muted", "Summed over all tasks and transfers."),
        breakdown(parts),
      ),
    recordingCard(report),
  );
}
