// The findings, which open the page: why the run took as long as it did, and what to try.

/** @type {Record<string, string>} */
const FINDING_TITLES = {
  dependency_chain: "Dependency chain",
  straggler: "Straggler",
  imbalance: "Imbalance",
  fine_grain: "Tasks too short",
  slow_launcher: "Slow launcher",
  off_cpu: "Off the CPU",
  pinned: "Pinned work",
  slow_callback: "Slow callback",
  serial_section: "Serial section",
  unfinished: "Unfinished",
  saturated: "Healthy",
};

/** @param {View} view @param {Palette} palette */
function findingsCard(view, palette) {
  const { findings, kinds } = view.model.report;
  if (findings.length === 0) return null;

  /** @param {Finding} finding */
  function culprit({ id, kind: name }) {
    if (name === null) return null;
    const kind = kinds.findIndex(
      (each) => each.name === name && (id !== "slow_callback" || each.type === "callback"),
    );
    if (kind < 0) return named(name);
    const { longest, unfinished, kind: kindOfRow } = view.model;
    const hung =
      id === "unfinished" ? [...unfinished.keys()].find((row) => kindOfRow[row] === kind) : undefined;
    const target = operationTarget(hung ?? longest[kind]);
    return timelineLink(view, target, swatch(palette.colourOfKind(kind)), named(name));
  }

  /** @param {Finding} finding */
  function item(finding) {
    const { id, source, cost_ns, text, advice, predicted_gain_ns: gain } = finding;
    const isHealthy = id === "saturated";
    return element(
      "li",
      { class: isHealthy ? "healthy" : "", "data-id": id },
      element(
        "div",
        "heading",
        element("b", {}, FINDING_TITLES[id] ?? id),
        culprit(finding),
        source !== null && element("span", "muted", named(source)),
        !isHealthy && cost_ns > 0 && element("span", "cost", "costs ", strongTime(cost_ns)),
        !!gain && element("span", "gain", "predicted gain ", strongTime(gain)),
      ),
      element("p", "evidence", element("bdi", {}, text)),
      element("p", "advice muted", element("bdi", {}, advice)),
    );
  }
  return card("findings", "Findings", element("ol", {}, ...findings.map(item)));
}
