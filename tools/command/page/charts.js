// The charts under the tracks, which share their range of time.

const MEMORY_CHARTS = 3;

/**
 * @typedef {object} Series
 * @property {string} name
 * @property {string} colour
 * @property {"mean" | "peak"} statistic
 * @property {(from: number, to: number) => number} sample The statistic over a range of time.
 * @property {(value: number) => string} format
 * @property {number} [ceiling] By default, the highest value in view.
 */

/** @param {View} view @param {Palette} palette @param {Series[]} choices The reader picks one. @returns {Strip} */
function chartStrip(view, palette, choices) {
  const plot = new Plot(view, palette);
  const reading = element("span", "muted reading");
  const picker = element("select", { "aria-label": "Memory to chart" });
  for (const { name } of choices) picker.append(element("option", {}, name));
  picker.addEventListener("change", draw);
  let values = new Float64Array();

  /** @param {number | null} x */
  function read(x) {
    const { format, sample, statistic } = choices[picker.selectedIndex];
    if (x !== null) reading.textContent = format(values[Math.min(values.length - 1, Math.floor(x))] ?? 0);
    else reading.textContent = `${statistic} ${format(sample(view.from, view.to))}`;
  }

  function draw() {
    plot.begin();
    const { context, width, height } = plot;
    const series = choices[picker.selectedIndex];
    values = Float64Array.from({ length: width }, (_, x) => series.sample(plot.time(x), plot.time(x + 1)));
    const scale = (height - 7) / (series.ceiling ?? (Math.max(...values) || 1));
    // Columns are much cheaper to fill than one jagged outline.
    const tops = values.map((value) => height - 1 - Math.round(value * scale));
    context.fillStyle = palette.theme.css(series.colour);
    for (let x = 0, end = 1; x < width; x = end++) {
      while (end < width && tops[end] === tops[x]) end++;
      context.globalAlpha = 0.3;
      context.fillRect(x, tops[x], end - x, height);
      context.globalAlpha = 1;
      const drop = Math.max(tops[x - 1] ?? 0, tops[end] ?? 0) - tops[x];
      context.fillRect(x, tops[x], end - x, end - x === 1 ? Math.max(1, drop) : 1);
    }
    read(null);
  }

  const title = choices.length > 1 ? picker : named(choices[0].name);
  return { node: stripNode("chart", [title, reading], plot.canvas), draw, read };
}

/** Those that the report's utilisation is the mean of: the CPUs, unless only others were used. @param {Model} model */
function averagedProcessors({ tracks, report }) {
  const names = new Set(report.processors.filter((each) => each.operations > 0).map(({ name }) => name));
  const processors = tracks.filter(({ group }) => group === "processor");
  const used = processors.filter(({ name }) => names.has(name));
  const areCpus = used.length === 0 || used.some(({ is_cpu }) => is_cpu);
  return areCpus ? processors.filter(({ is_cpu }) => is_cpu) : used;
}

/** @param {View} view @param {Palette} palette */
function chartStrips(view, palette) {
  const { model } = view;
  /** @type {Series[][]} */
  const charts = [];
  const groups = {
    Utilisation: averagedProcessors(model),
    "GPU utilisation": model.tracks.filter(({ group }) => group === "gpu"),
  };
  for (const [name, tracks] of Object.entries(groups)) {
    if (tracks.length === 0) continue;
    const busy = busySteps(model, tracks);
    /** @type {Series["sample"]} */
    const sample = (from, to) => busy.mean(from, to) / tracks.length;
    charts.push([{ name, colour: "running", statistic: "mean", sample, format: formatShare, ceiling: 1 }]);
  }
  const queued = queuedSteps(model);
  charts.push([
    {
      name: "Queued",
      colour: "queue-line",
      statistic: "mean",
      sample: queued.mean.bind(queued),
      format: formatRoughly,
    },
  ]);

  const memories = model.memory
    .map(({ name, time, bytes }) => ({ name, steps: new Steps(time, bytes) }))
    .sort((a, b) => b.steps.peak(0, Infinity) - a.steps.peak(0, Infinity))
    .map(({ name, steps }) => ({
      name,
      colour: "memory",
      statistic: /** @type {const} */ ("peak"),
      sample: steps.peak.bind(steps),
      format: formatBytes,
    }));
  // The last chart offers all the smaller memories.
  charts.push(...memories.splice(0, MEMORY_CHARTS - 1).map((memory) => [memory]));
  if (memories.length > 0) charts.push(memories);

  const strips = charts.map((choices) => chartStrip(view, palette, choices));
  if (model.memory.length === 0) {
    const note = element("span", "muted", "No instances were recorded.");
    strips.push({ node: stripNode("absent", ["Memory"], note), draw() {} });
  }
  return strips;
}
