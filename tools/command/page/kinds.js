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
        element("span", { style: `left: ${this.position(10 ** power)}%` }, formatTime(10 ** power)),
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

/** @param {View} view @param {Palette} palette */
function kindsCard(view, palette) {
  const { longest, report } = view.model;
  const { kinds } = report;
  if (kinds.length === 0) return card("kinds", "Kinds", emptyState("No operations were recorded."));
  const scale = new DurationScale(kinds);

  /** @param {number} kind */
  function nameCell(kind) {
    const { name, type } = kinds[kind];
    const label = [swatch(palette.colourOfKind(kind)), named(name)];
    function singleOut() {
      view.toggleSpotlight(kind);
      if (view.spotlight !== null) document.getElementById("timeline")?.scrollIntoView({ block: "nearest" });
    }
    return element(
      "span",
      {},
      longest[kind] < 0 ? element("span", {}, ...label) : button("link plain", singleOut, ...label),
      type !== "task" && element("span", "badge", type),
    );
  }

  /** @param {number} kind */
  function longestCell(kind) {
    const text = formatTime(kinds[kind].max_ns);
    if (longest[kind] < 0) return text;
    return button({ class: "link", title: "Show it in the timeline" }, () => view.goTo(longest[kind]), text);
  }

  /** @param {string} title @param {keyof Kind & `${string}_ns`} field @param {string} [hint] @returns {Column<number>} */
  const time = (title, field, hint) => numberColumn(title, (kind) => kinds[kind][field], formatTime, hint);
  /** @param {"failed" | "blocked_ns" | "gpu_ns"} field @param {Column<number>} column */
  const ifAny = (field, column) => (kinds.some((kind) => kind[field] > 0) ? [column] : []);
  /** @type {Column<number>[]} */
  const columns = [
    { title: "Kind", key: (kind) => kinds[kind].name, cell: nameCell },
    numberColumn("Count", (kind) => kinds[kind].count, formatNumber),
    ...ifAny(
      "failed",
      numberColumn("Failed", (kind) => kinds[kind].failed, formatNumber),
    ),
    time("Total", "total_ns"),
    time("Median", "median_ns"),
    time("99%", "p99_ns", "The 99th percentile"),
    { ...time("Longest", "max_ns"), cell: longestCell },
    {
      title: scale.axis(),
      hint: "Durations, on a logarithmic scale",
      style: "wide",
      cell: (kind) => scale.histogram(kinds[kind], palette.colourOfKind(kind)),
    },
    time("Waiting", "waiting_ns", "For inputs, in total"),
    time("Queued", "queued_ns", "Ready but without a processor, in total"),
    ...ifAny("blocked_ns", time("Blocked", "blocked_ns", "In waits inside tasks, in total")),
    ...ifAny("gpu_ns", time("GPU", "gpu_ns", "On a GPU, in total")),
  ];
  const all = [...kinds.keys()];
  const table = new SortableTable(all, columns, KIND_ROWS);
  table.sortBy(columns.findIndex((column) => column.title === "Total"));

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
