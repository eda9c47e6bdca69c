// Made-up recordings in the form of tools/command/page/data.d.ts.

const VIAS = [
  "launch",
  "callback",
  "outside",
  "precondition",
  "merge",
  "user event",
  "barrier",
  "subgraph",
  "drain",
  "unknown",
];
const BINS = 512;
export const MS = 1e6;

const sum = (items, value) => items.reduce((total, item) => total + value(item), 0);

function columns(items, names) {
  return Object.fromEntries(names.map((name) => [name, items.map((item) => item[name])]));
}

function summariseKind(name, all) {
  const operations = all.filter(({ start }) => start !== undefined);
  const lengths = Float64Array.from(operations, ({ start, end }) => end - start).sort();
  const buckets = new Map();
  for (const ns of lengths) {
    const bucket = Math.floor(4 * Math.log2(Math.max(1, ns)));
    buckets.set(bucket, (buckets.get(bucket) ?? 0) + 1);
  }
  const edge = (bucket) => Math.round(2 ** (bucket / 4));
  const total = sum(lengths, (ns) => ns);
  const blocked = sum(operations, (operation) => operation.blocked ?? 0);
  const [median, p99] = [0.5, 0.99].map((share) => lengths[Math.floor(lengths.length * share)] ?? null);
  return {
    name,
    source: null,
    type: all[0].type ?? "task",
    count: all.length,
    failed: sum(all, ({ failure }) => (failure ? 1 : 0)),
    total_ns: total,
    median_ns: median,
    p99_ns: p99,
    running_median_ns: median,
    running_p99_ns: p99,
    waiting_median_ns: 0,
    queued_median_ns: 0,
    off_cpu_ns: null,
    max_ns: lengths.at(-1) ?? null,
    waiting_ns: sum(operations, ({ waiting }) => waiting ?? 0),
    queued_ns: sum(operations, ({ queued }) => queued ?? 0),
    running_ns: total - blocked,
    blocked_ns: blocked,
    gpu_ns: 0,
    histogram: [...buckets].map(([at, count]) => ({ from_ns: edge(at), to_ns: edge(at + 1), count })),
  };
}

function busyBins(operations, elapsed) {
  const bins = new Array(BINS).fill(0);
  const width = elapsed / BINS;
  for (const { start, end } of operations)
    for (let bin = Math.floor(start / width); bin * width < end && bin < BINS; bin++)
      bins[bin] += (Math.min(end, (bin + 1) * width) - Math.max(start, bin * width)) / width;
  return bins.map((share) => Math.round(255 * Math.min(1, share)));
}

function summarisePath(operations, path, work) {
  if (path.length === 0) return null;
  const length = path.at(-1).to - path[0].from;
  const inside = path.filter(({ operation }) => operation >= 0);
  const queued = sum(inside, ({ operation, from }) => Math.max(0, operations[operation].start - from));
  const running = sum(inside, ({ from, to }) => to - from) - queued;
  const name = operations[inside[0].operation].name;
  return {
    length_ns: length,
    running_ns: running,
    queued_ns: queued,
    outside_ns: length - running - queued,
    handover_ns: 0,
    unknown_ns: 0,
    work_ns: work,
    span_ns: running,
    parallelism: work / running,
    speedup_bound: length / running,
    kinds: [{ name, steps: inside.length, running_ns: running, queued_ns: queued }],
    unknown_dependencies: 0,
    steps: [],
    unlisted_steps: 0,
    span_kinds: [{ name, running_ns: running }],
  };
}

/** The operations that have a field, each with its row as `operation`. */
function having(operations, field) {
  return operations.flatMap((each, operation) => (each[field] ? [{ ...each, operation }] : []));
}

function longestOf(operations, kinds) {
  const longest = new Map(kinds.map(({ name, max_ns }) => [name, { max_ns, row: -1 }]));
  operations.forEach(({ name, start, end }, row) => {
    if (end - start === longest.get(name).max_ns) longest.get(name).row = row;
  });
  return [...longest.values()].map(({ row }) => row);
}

/**
 * Operations are {name, track, start, end}, ascending by start. They may have type, queued, waiting, cause, via,
 * failure, isConsequence, placement, source, tags, asleep, preempted and unfinished.
 * Those that never started are {name, failure, at, cause?, unstarted_cause?}.
 */
export function recording({
  tracks = [],
  operations = [],
  blocked = [],
  device = [],
  path = [],
  unstarted = [],
  ...rest
}) {
  for (const { operation, from, to } of blocked)
    operations[operation].blocked = (operations[operation].blocked ?? 0) + to - from;
  const failed = having(operations, "failure");
  const failures = [...failed, ...unstarted.map((each) => ({ ...each, isConsequence: true }))];
  const unfinished = having(operations, "unfinished");
  const tagged = having(operations, "tags");
  const sources = having(operations, "source").map(({ source }) => source);
  const elapsed = operations.reduce((latest, { end }) => Math.max(latest, end), 0);
  const byName = new Map();
  const byTrack = tracks.map(() => []);
  for (const operation of [...operations, ...unstarted]) {
    if (!byName.has(operation.name)) byName.set(operation.name, []);
    byName.get(operation.name).push(operation);
    byTrack[operation.track]?.push(operation);
  }
  const kinds = [...byName]
    .map((entry) => summariseKind(...entry))
    .sort((a, b) => b.running_ns - a.running_ns);
  const kindOf = new Map(kinds.map(({ name }, index) => [name, index]));
  const phases = ["waiting_ns", "queued_ns", "running_ns", "blocked_ns"];
  const time = Object.fromEntries(phases.map((phase) => [phase, sum(kinds, (kind) => kind[phase])]));
  const processors = tracks.flatMap(([name, group], track) => {
    const busy_ns = Math.min(
      elapsed,
      sum(byTrack[track], ({ start, end }) => end - start),
    );
    const processor = {
      name,
      operations: byTrack[track].length,
      busy_ns,
      callbacks_ns: 0,
      utilisation: busy_ns / elapsed,
    };
    return group === "processor" ? [processor] : [];
  });
  const program = { requested: 0, delivered: 0, suppressed: 0, dropped: 0, lost: 0 };
  return {
    report: {
      file: "solver.debrief",
      complete: true,
      warnings: [],
      processes: [
        {
          name: "node 0",
          node: 0,
          host: "alpha",
          command: ["bin/solver", "--size", "4096"],
          started: "2026-01-02T03:04:05Z",
        },
      ],
      findings: [],
      window: null,
      elapsed_ns: elapsed,
      lifetime_ns: null,
      clock_error_ns: 0,
      unfinished: unfinished.map(({ name, unfinished: state, track, start, end }) => ({
        name,
        type: "task",
        state,
        track: tracks[track][0],
        source: null,
        tags: "",
        started_ns: start,
        age_ns: end - start,
      })),
      operations: operations.length,
      time,
      kinds,
      processors,
      transfers: [],
      memories: [],
      counters: [],
      regions: [],
      samples: [],
      call_paths: [],
      messages: [],
      failures: failures.map(({ name, failure, at, end }) => ({
        name,
        reason: failure,
        count: 1,
        first_at_ns: at ?? end,
      })),
      unlisted_failures: 0,
      accounts: { one_in: 1, recorded: operations.length, dropped: 0, lost: 0, unfinished: 0, program },
      critical_path: summarisePath(operations, path, time.running_ns),
      ...rest.report,
    },
    headline: {
      failed: sum(kinds, (kind) => kind.failed),
      utilisation:
        processors.length > 0 ? sum(processors, (each) => each.utilisation) / processors.length : null,
      device_utilisation: null,
      bound_work_ns: 0,
      no_path: operations.length === 0 ? "no task or transfer has run" : null,
      ...rest.headline,
    },
    tracks: tracks.map(([name, group], track) => ({
      name,
      group,
      is_cpu: name.includes("cpu"),
      busy: busyBins(byTrack[track], elapsed),
    })),
    queued: new Array(BINS).fill(0),
    memory: rest.memory ?? [],
    omitted: 0,
    operations: {
      kind: operations.map(({ name }) => kindOf.get(name)),
      track: operations.map(({ track }) => track),
      start: operations.map(({ start }, row) => start - (operations[row - 1]?.start ?? 0)),
      length: operations.map(({ start, end }) => end - start),
      queued: operations.map(({ queued = 0 }) => queued),
      waiting: operations.map(({ waiting = 0 }) => waiting),
      cause: operations.map(({ cause = -1 }, row) => (cause < 0 ? 0 : row - cause)),
      via: operations.map(({ via = "outside" }) => VIAS.indexOf(via)),
      placement: rest.placements ? operations.map(({ placement = -1 }) => placement) : [],
      source: sources.length > 0 ? operations.map(({ source }) => sources.indexOf(source)) : [],
    },
    vias: VIAS,
    placements: rest.placements ?? [],
    sources,
    longest: longestOf(operations, kinds),
    tags: { operation: tagged.map(({ operation }) => operation), text: tagged.map(({ tags }) => tags) },
    off_cpu: columns(having(operations, "asleep"), ["operation", "asleep", "preempted"]),
    failed: { ...columns(failed, ["operation"]), failure: [...failed.keys()] },
    failure_texts: failures.map(({ name, failure, isConsequence = false }) => ({
      name,
      reason: failure,
      is_consequence: isConsequence,
    })),
    unstarted: columns(
      unstarted.map((each, index) => ({
        cause: -1,
        unstarted_cause: -1,
        source: -1,
        tags: "",
        ...each,
        kind: kindOf.get(each.name),
        failure: failed.length + index,
      })),
      ["kind", "failure", "at", "source", "cause", "unstarted_cause", "tags"],
    ),
    unfinished: unfinished.map(({ operation }) => operation),
    calls: columns([], ["region", "track", "from", "to"]),
    omitted_calls: 0,
    event_units: rest.event_units ?? {},
    regions: columns([], ["name", "place", "parent"]),
    prediction: rest.prediction ?? null,
    blocked: columns(blocked, ["operation", "from", "to", "cause"]),
    device: { ...columns(device, ["operation", "track", "from", "to"]), name: [...device.keys()] },
    device_names: device.map(({ name }) => name),
    path: columns(path, ["operation", "from", "to"]),
  };
}

/** 100 ms with one of everything. By running time the kinds are solve, load, drive, tidy, copy and check. */
export function smallRecording(name = (text) => text) {
  const at = (from, to) => ({ start: from * MS, end: to * MS });
  const span = (operation, from, to) => ({ operation, from: from * MS, to: to * MS });
  const calls = {
    groups: "io",
    calls: 2,
    child_calls: 0,
    inclusive_ns: MS,
    exclusive_ns: MS,
    counters: { [name("PAPI_L2_DCM")]: 7 },
  };
  return recording({
    tracks: [
      [name("cpu 0"), "processor"],
      [name("cpu 1"), "processor"],
      [name("system 0 → gpu 0"), "channel"],
      [name("gpu 0"), "gpu"],
    ],
    operations: [
      { name: name("load"), track: 0, ...at(5, 30) },
      { name: name("drive"), track: 1, ...at(10, 45), cause: 0, via: "launch" },
      { name: name("copy"), track: 2, ...at(12, 20) },
      { name: name("copy"), track: 2, ...at(15, 22) },
      { name: name("tidy"), track: 0, ...at(30, 50), queued: 20 * MS },
      {
        name: name("solve"),
        track: 0,
        ...at(50, 100),
        queued: 5 * MS,
        waiting: 34 * MS,
        cause: 1,
        via: "merge",
        source: name("solver.cc:88"),
        tags: name("i = 11"),
      },
      {
        name: name("check"),
        track: 1,
        ...at(60, 70),
        via: "unknown",
        failure: name("too large"),
      },
    ],
    blocked: [
      { ...span(1, 20, 30), cause: 0 },
      { ...span(1, 35, 37), cause: -1 },
    ],
    device: [{ ...span(5, 55, 90), track: 3, name: name("stencil") }],
    path: [span(-1, 0, 5), span(0, 5, 30), span(1, 30, 45), span(5, 45, 100)],
    memory: [{ name: name("system 0"), time: [0, 20 * MS, 60 * MS], bytes: [1024, 3 * 2 ** 20, 2048] }],
    event_units: { [name("PAPI_L2_DCM")]: "misses" },
    prediction: {
      recorded_cpus: 2,
      scaling: [1, 2, 4].map((cpus) => ({ cpus, predicted_ns: (200 * MS) / cpus })),
      gains: [{ kind: 0, gain_ns: 25 * MS }],
      assumptions: [name("memory keeps up")],
    },
    report: {
      findings: [
        {
          id: "straggler",
          kind: name("solve"),
          source: name("solver.cc:88"),
          cost_ns: 20 * MS,
          text: name("It ran alone."),
          advice: name("Split it."),
          predicted_gain_ns: 15 * MS,
        },
        {
          id: "saturated",
          kind: null,
          source: null,
          cost_ns: 10 * MS,
          text: "The processors were busy.",
          advice: "Add processors.",
          predicted_gain_ns: null,
        },
      ],
      transfers: [
        {
          source: null,
          target: name("gpu 0"),
          count: 2,
          bytes: 3e7,
          time_ns: 15 * MS,
          bytes_per_second: 2e9,
        },
      ],
      memories: [{ name: name("system 0"), instances: 2, peak_bytes: 3 * 2 ** 20, peak_at_ns: 20 * MS }],
      regions: [{ name: name("assemble"), place: "gpu", ...calls }],
      call_paths: [{ thread: name("main"), task: null, regions: [name("assemble")], ...calls }],
      messages: [{ from: 0, to: 1, sent: 2, bytes_sent: 4096, received: 2, bytes_received: 4096 }],
      samples: [{ name: name("residual"), count: 2, minimum: 1, mean: 2, maximum: 3 }],
      counters: [
        {
          kind: name("solve"),
          name: name("PAPI_TOT_INS"),
          unit: null,
          total: null,
          mean: null,
          operations: 0,
          estimated: 0,
          uncounted: 1,
          reason: name("no such event"),
        },
      ],
    },
  });
}

/** A seeded task graph whose mix of kinds drifts, and in which every operation depends on a recent one. */
export function largeRecording(count, processors) {
  const kinds = 12;
  let seed = 1;
  const random = () => (seed = (seed * 48271) % 2147483647) / 2147483647;
  const names = Array.from({ length: kinds }, (_, kind) => `stage ${kind}`);
  const free = new Array(processors).fill(0);
  const made = [];
  for (let index = 0; index < count; index++) {
    const reach = processors * (2.2 + 2 * Math.sin((20 * index) / count));
    const after = made[index - 1 - Math.floor(reach * (0.3 + random()))];
    const track = free.indexOf(Math.min(...free));
    const ready = after?.end ?? 0;
    const start = Math.max(ready, free[track]) + 100;
    const kind = Math.floor(kinds * (index / count + 0.3 * random() ** 2)) % kinds;
    const end = (free[track] = start + Math.round(2000 * (1 + (kind % 4)) * 3 ** random()));
    const waiting = Math.min(ready, 5000);
    made.push({ name: names[kind], track, start, end, queued: start - ready, waiting, after });
  }
  const operations = made.sort((a, b) => a.start - b.start);
  operations.forEach((operation, row) => {
    operation.row = row;
    operation.cause = operation.after?.row ?? -1;
    operation.via = operation.after ? "precondition" : "outside";
  });
  const path = [];
  for (let step = operations.at(-1); step; step = step.after)
    path.push({ operation: step.row, from: step.start - step.queued, to: step.end });
  const tracks = free.map((_, index) => [`cpu ${index}`, "processor"]);
  return recording({ tracks, operations, path: path.reverse() });
}
