// What more processors, or a faster kind, would gain.

const CURVE = { height: 190, top: 24, bottom: 166, labels: 9 };

/** @param {string} tag @param {Record<string, string | number>} attributes @param {Child[]} children */
function svgElement(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, String(value));
  fill(node, ...children);
  return node;
}

/** Run time from zero, against processors on a logarithmic scale. @param {Prediction} prediction */
function scalingCurve({ scaling, recorded_cpus }) {
  const powers = scaling.map(({ cpus }) => Math.log2(cpus));
  const [low, high] = [Math.min(...powers), Math.max(...powers)];
  const longest = Math.max(1, ...scaling.map((point) => point.predicted_ns));
  // Percentages let the curve take any width while its text keeps its size.
  const points = scaling.map((point, index) => ({
    ...point,
    share: high > low ? (powers[index] - low) / (high - low) : 0.5,
    y: CURVE.bottom - ((CURVE.bottom - CURVE.top) * point.predicted_ns) / longest,
  }));
  /** @param {{share: number}} point */
  const x = ({ share }) => `${6 + 88 * share}%`;

  // The recorded point has labels, and so have the others wherever there is room.
  const labelled = points.filter(({ cpus }) => cpus === recorded_cpus);
  for (const point of [...points].reverse())
    if (labelled.every(({ share }) => Math.abs(share - point.share) >= 1 / CURVE.labels))
      labelled.push(point);

  const readings = points.map(
    ({ cpus, predicted_ns }) => `${formatCount(cpus, "CPU")}: ${formatTime(predicted_ns)}`,
  );
  return svgElement(
    "svg",
    { class: "curve", height: CURVE.height, role: "img", "aria-label": readings.join(", ") },
    svgElement("line", { class: "base", x1: 0, x2: "100%", y1: CURVE.bottom, y2: CURVE.bottom }),
    ...points
      .slice(1)
      .map((to, at) => svgElement("line", { x1: x(points[at]), y1: points[at].y, x2: x(to), y2: to.y })),
    ...points.map((point, index) =>
      svgElement(
        "circle",
        { class: point.cpus === recorded_cpus ? "recorded" : "", cx: x(point), cy: point.y, r: 4.5 },
        svgElement("title", {}, readings[index]),
      ),
    ),
    ...labelled.flatMap((point) => [
      svgElement("text", { x: x(point), y: point.y - 11 }, formatTime(point.predicted_ns)),
      svgElement("text", { class: "cpus", x: x(point), y: CURVE.bottom + 17 }, formatNumber(point.cpus)),
    ]),
  );
}

/** @param {View} view @param {Palette} palette @param {Prediction} prediction */
function gainsCard(view, palette, { gains }) {
  const { kinds, elapsed_ns } = view.model.report;
  const lead = "What the run would gain if one kind were twice as fast.";
  const bound = ` Of ${formatCount(kinds.length, "kind")}, the ${gains.length} with the most running time were tried.`;
  return tableCard(
    "gains",
    "With a faster kind",
    gains,
    [
      {
        title: "Kind",
        key: ({ kind }) => kinds[kind].name,
        cell: ({ kind }) => kindLabel(view, palette, kind),
      },
      numberColumn("Gain", (each) => each.gain_ns, formatTime),
      shareColumn("Of the run", (each) => each.gain_ns / (elapsed_ns || 1)),
    ],
    gains.length < kinds.filter((kind) => kind.running_ns > 0).length ? lead + bound : lead,
  );
}

/** @param {View} view @param {Palette} palette */
function predictionCards(view, palette) {
  const { prediction, report, headline } = view.model;
  const title = "With more processors";
  if (!prediction) {
    const why = `Nothing can be predicted: ${headline.no_path ?? "the run could not be replayed"}.`;
    return report.operations > 0 && card("scaling", title, emptyState(why));
  }
  const recorded = `This run, the filled point, had ${formatNumber(prediction.recorded_cpus)} and took ${formatTime(report.elapsed_ns)}.`;
  return element(
    "div",
    "details",
    card(
      "scaling",
      title,
      ...(prediction.scaling.length > 0
        ? [
            element("p", "muted", `The predicted run time, by the CPU processors of each node. ${recorded}`),
            scalingCurve(prediction),
          ]
        : [emptyState("This run had no CPU processors.")]),
      element("h4", {}, "The predictions assume that"),
      element("ul", "assumptions", ...prediction.assumptions.map((text) => element("li", {}, text))),
    ),
    gainsCard(view, palette, prediction),
  );
}
