// The table of kinds, with their histograms on one logarithmic scale so that rows can be compared.

const KIND_ROWS = 20;

class DurationScale {
  /** @param {Kind[]} kinds */
  constructor(kinds) {
    let least = Infinity;
    let most = 1;
    for (const { histogram } of kinds) {
      if (histogram.length === 0) continue;
      least = Math.min(least, histogram[0].from_ns);
      most = Math.max(most, histogram[histogram.length - 1].to_ns);
    }
    this.low = Math.floor(Math.log10(Math.max(1, Math.min(least, most))));
    this.high = Math.max(this.low + 1, Math.ceil(Math.log10(most)));
  }

  /** In per cent of the width. @param {number} ns */
  position(ns) {
    return (100 * (Math.log10(Math.max(1, ns)) - this.low)) / (this.high - this.low);
  }

  axis() {
    const node = element("div", { class: "decades", role: "img", "aria-label": "Durations" });
    const stride = Math.ceil((this.high - this.low) / 4);
    for (let power = this.low; power < this.high; power += stride)
      node.append(
        element(
          "span",
          { style: `left: ${this.position(10 ** power)}%` },
          formatInstant(10 ** power, 10 ** power),
        ),
      );
    return node;
  }

  /** @param {Kind} kind @param {string} colour */
  histogram({ histogram }, colour) {
    if (histogram.length === 0) return null;
    const tallest = Math.max(...histogram.map((bucket) => bucket.count));
    const bars = histogram.map(({ from_ns, to_ns, count }) => {
      const left = this.position(from_ns);
      return element("span", {
        style: `left: ${left}%; width: ${this.position(to_ns) - left}%; --height: ${(100 * count) / tallest}%`,
        title: `${formatTime(from_ns)} to ${formatTime(to_ns)}: ${formatNumber(count)}`,
      });
    });
    const range = `From ${formatTime(histogram[0].from_ns)} to ${formatTime(histogram[bars.length - 1].to_ns)}`;
    const style = `color: var(--${colour}); --decade: ${100 / (this.high - this.low)}%`;
    return element("div", { class: "histogram", style, role: "img", "aria-label": range }, ...bars);
  }
}

/** A kind's name, which singles it out in the timeline. @param {View} view @param {Palette} palette @param {number} kind */
function kindLabel(view, palette, kind) {
  const { name, type } = view.model.report.kinds[kind];
  const label = [swatch(palette.colourOfKind(kind)), named(name)];
  function singleOut() {
    view.toggleSpotlight(kind);
    if (view.spotlight !== null) document.getElementById("timeline")?.scrollIntoView({ block: "nearest" });
  }
  return element(
    "span",
    {},
    view.model.isDrawn[kind]
      ? button("link plain", singleOut, ...label)
      : element("span", "unlinked", ...label),
    type !== "task" && element("span", "badge", type),
  );
}

/** @param {View} view @param {Palette} palette */
function kindsCard(view, palette) {
  const { longest, report } = view.model;
  const { kinds } = report;
  if (kinds.length === 0) return card("kinds", "Kinds", emptyState("No operations were recorded."));
  const scale = new DurationScale(kinds);

  /** @param {number} kind */
  function nameCell(kind) {
    const { source } = kinds[kind];
    return element(
      "div",
      {},
      kindLabel(view, palette, kind),
      source !== null && element("bdi", "source", source),
    );
  }

  /** @param {number} kind */
  const longestCell = (kind) =>
    timelineLink(view, operationTarget(longest[kind]), formatTime(kinds[kind].max_ns));

  /** @param {string} title @param {keyof Kind & `${string}_ns`} field @param {string} [hint] @returns {Column<number>} */
  const time = (title, field, hint) => numberColumn(title, (kind) => kinds[kind][field], formatTime, hint);
  const all = [...kinds.keys()];
  /** @type {Column<number>[]} */
  const columns = [
    { title: "Kind", key: (kind) => kinds[kind].name, cell: nameCell },
    numberColumn("Count", (kind) => kinds[kind].count, formatNumber),
    ...ifAny(
      all,
      numberColumn("Failed", (kind) => kinds[kind].failed, formatNumber),
    ),
    time("Running", "running_ns", "In total, without the time blocked"),
    ...ifAny(all, time("Blocked", "blocked_ns", "Suspended inside tasks, in total")),
    time("Median", "median_ns", "From start to end, with the time blocked"),
    time("99%", "p99_ns", "The 99th percentile, from start to end"),
    { ...time("Longest", "max_ns", "From start to end, with the time blocked"), cell: longestCell },
    time("Median wait", "waiting_median_ns", "For inputs"),
    time("Median queue", "queued_median_ns", "Ready, but without a processor"),
    ...ifAny(all, time("Off CPU", "off_cpu_ns", "The part of the running time without a CPU")),
    ...ifAny(all, time("GPU", "gpu_ns", "On a GPU, in total")),
    {
      title: scale.axis(),
      hint: "Durations from start to end, on a logarithmic scale",
      style: "wide",
      cell: (kind) => scale.histogram(kinds[kind], palette.colourOfKind(kind)),
    },
  ];
  const table = new SortableTable(all, columns, KIND_ROWS);
  table.sortBy(columns.findIndex((column) => column.title === "Running"));

  const filter = element("input", {
    type: "search",
    placeholder: "Filter by name",
    "aria-label": "Filter by name",
  });
  filter.addEventListener("input", () => {
    const text = filter.value.toLowerCase();
    table.show(all.filter((kind) => kinds[kind].name.toLowerCase().includes(text)));
  });
  const toolbar = element("div", "toolbar", element("h2", {}, "Kinds"), kinds.length > KIND_ROWS && filter);
  return element("section", { id: "kinds", class: "card" }, toolbar, table.node);
}
