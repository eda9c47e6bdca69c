// The top of the page: what ran, what to beware of, and where the time went.

/** @param {Summary} report */
function titleOf({ processes, file }) {
  return processes[0]?.command[0]?.split("/").at(-1) || file;
}

/** @param {Summary} report */
function pageHeader(report) {
  const [first] = report.processes;
  const hosts = [...new Set(report.processes.map((process) => process.host))];
  const notes = [
    report.processes.length > 1 && `${formatNumber(report.processes.length)} processes`,
    hosts.length > 2 ? formatCount(hosts.length, "host") : hosts.join(", "),
    first?.started.replace("T", " ").replace("Z", " UTC"),
    report.file,
  ].flatMap((note) => (note ? [element("li", {}, named(note))] : []));
  return element(
    "header",
    {},
    element("p", "brand", "Debrief report"),
    element(
      "h1",
      {},
      named(titleOf(report)),
      " ",
      first?.command.length > 1 && element("span", "muted", named(first.command.slice(1).join(" "))),
    ),
    element("ul", "notes", ...notes),
  );
}

/** @param {Summary} report */
function warningList({ warnings, complete }) {
  const all = warnings.length === 0 && !complete ? ["The recording is incomplete."] : warnings;
  if (all.length === 0) return null;
  return element(
    "div",
    { id: "warnings", role: "alert" },
    ...all.map((text) => element("p", "notice", element("b", {}, "Warning: "), text)),
  );
}

/** @param {Model} model */
function headlineFigures(model) {
  const { report, tracks, headline } = model;
  const { critical_path: path, accounts, lifetime_ns: lifetime } = report;
  const { failed, utilisation, device_utilisation } = headline;
  const processors = averagedProcessors(model);
  const gpus = tracks.filter(({ group }) => group === "gpu");
  /** @param {string} title @param {string} value @param {Child} note */
  const figure = (title, value, note) =>
    element("div", {}, element("dt", {}, title), element("dd", "value", value), element("dd", "muted", note));
  /** @param {number | null | undefined} ratio */
  const times = (ratio) => (typeof ratio === "number" ? `${formatRoughly(ratio)}×` : UNKNOWN);
  const kinds =
    accounts.one_in > 1
      ? `sampled, 1 in ${formatNumber(accounts.one_in)}`
      : `of ${formatCount(report.kinds.length, "kind")}`;
  return element(
    "dl",
    { id: "figures", class: "card" },
    figure(
      "Elapsed",
      formatTime(report.elapsed_ns),
      lifetime !== null
        ? `of a life of ${formatTime(lifetime)}`
        : `${formatTime(report.time.running_ns)} of running`,
    ),
    figure(
      "Operations",
      formatNumber(report.operations),
      element("span", {}, kinds, failed > 0 && element("span", "bad", `, ${formatNumber(failed)} failed`)),
    ),
    figure(
      "Utilisation",
      utilisation !== null ? formatShare(utilisation) : UNKNOWN,
      `of ${formatCount(processors.length, processors[0]?.is_cpu ? "CPU" : "processor")}`,
    ),
    device_utilisation !== null &&
      figure("GPU utilisation", formatShare(device_utilisation), `of ${formatCount(gpus.length, "GPU")}`),
    figure("Parallelism", times(path?.parallelism), path ? "work over span" : "needs a critical path"),
    figure("Speed-up bound", times(path?.speedup_bound), boundNote(path)),
  );
}

/** @param {CriticalPath | null | undefined} path */
function boundNote(path) {
  if (!path) return "needs a critical path";
  return path.depends_on_threads ? "more threads would change the span" : "with unlimited processors";
}

/** @param {CriticalPath} path @returns {(Part & {meaning: string})[]} */
function pathParts(path) {
  return [
    {
      label: "Running",
      ns: path.running_ns ?? 0,
      colour: "running",
      meaning: "running operations that depend on each other",
    },
    {
      label: "Queued",
      ns: path.queued_ns ?? 0,
      colour: "queued",
      meaning: "queued: ready, but without a processor",
    },
    {
      label: "Outside tasks",
      ns: path.outside_ns ?? 0,
      colour: "outside",
      meaning: "in the program’s own threads, such as main",
    },
    {
      label: "Passing on events",
      ns: path.handover_ns ?? 0,
      colour: "blocked",
      meaning: "between one operation’s end and the next being ready",
    },
    {
      label: "Unexplained",
      ns: path.unknown_ns ?? 0,
      colour: "waiting",
      meaning: "in ways that the recording does not show",
    },
  ].map((part) => ({ ...part, hint: `Time spent ${part.meaning}` }));
}

/** @param {Model} model */
function verdictCard({ report: { critical_path: path }, headline }) {
  if (!path?.length_ns || path.running_ns === null)
    return card(
      "verdict",
      "Critical path",
      emptyState(
        `There is no critical path: ${headline.no_path ?? (path?.length_ns === 0 ? "the run took no time" : "it could not be traced")}.`,
      ),
    );
  const parts = pathParts(path);
  const chief = parts.reduce((a, b) => (b.ns > a.ns ? b : a));
  return card(
    "verdict",
    "Critical path",
    element(
      "p",
      {},
      "The chain that decided the end took ",
      strongTime(path.length_ns),
      ". It spent ",
      element("b", {}, formatShare(chief.ns / path.length_ns)),
      ` of that ${chief.meaning}.`,
    ),
    breakdown(parts),
  );
}
