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

function summariseKind(name, operations) {
  const lengths = Float64Array.from(operations, ({ start, end }) => end - start).sort();
  const buckets = new Map();
  for (const ns of lengths) {
    const bucket = Math.floor(4 * Math.log2(Math.max(1, ns)));
    buckets.set(bucket, (buckets.get(bucket) ?? 0) + 1);
  }
  const edge = (bucket) => Math.round(2 ** (bucket / 4));
  const total = sum(lengths, (ns) => ns);
  return {
    name,
    type: "task",
    count: lengths.length,
    failed: sum(operations, ({ failure }) => (failure ? 1 : 0)),
    total_ns: total,
    median_ns: lengths[lengths.length >> 1],
    p99_ns: lengths[Math.floor(lengths.length * 0.99)],
    max_ns: lengths.at(-1),
    waiting_ns: sum(operations, ({ waiting }) => waiting ?? 0),
    queued_ns: sum(operations, ({ queued }) => queued ?? 0),
    running_ns: total,
    blocked_ns: 0,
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
    span_kinds: [{ name, running_ns: running }],
  };
}

/** Operations are {name, track, start, end, queued?, waiting?, cause?, via?, failure?, placement?}, ascending by start. */
export function recording({ tracks = [], operations = [], blocked = [], device = [], path = [], ...rest }) {
  const elapsed = operations.reduce((latest, { end }) => Math.max(latest, end), 0);
  const byName = new Map();
  const byTrack = tracks.map(() => []);
  for (const operation of operations) {
    if (!byName.has(operation.name)) byName.set(operation.name, []);
    byName.get(operation.name).push(operation);
    byTrack[operation.track].push(operation);
  }
  const kinds = [...byName].map((entry) => summariseKind(...entry)).sort((a, b) => b.total_ns - a.total_ns);
  const kindOf = new Map(kinds.map(({ name }, index) => [name, index]));
  const phases = ["waiting_ns", "queued_ns", "running_ns", "blocked_ns"];
  const time = Object.fromEntries(phases.map((phase) => [phase, sum(kinds, (kind) => kind[phase])]));
  const processors = tracks.flatMap(([name, group], track) => {
    const busy_ns = Math.min(
      elapsed,
      sum(byTrack[track], ({ start, end }) => end - start),
    );
    const processor = { name, operations: byTrack[track].length, busy_ns, utilisation: busy_ns / elapsed };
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
          node: 0,
          host: "alpha",
          command: ["bin/solver", "--size", "4096"],
          started: "2026-01-02T03:04:05Z",
        },
      ],
      elapsed_ns: elapsed,
      operations: operations.length,
      time,
      kinds,
      processors,
      transfers: [],
      memories: [],
      counters: [],
      regions: [],
      samples: [],
      failures: [],
      accounts: { one_in: 1, recorded: operations.length, dropped: 0, lost: 0, unfinished: 0, program },
      critical_path: summarisePath(operations, path, time.running_ns),
      ...rest.report,
    },
    headline: {
      failed: sum(kinds, (kind) => kind.failed),
      utilisation:
        processors.length > 0 ? sum(processors, (each) => each.utilisation) / processors.length : null,
      no_path: operations.length === 0 ? "no task or transfer has run" : null,
      ...rest.headline,
    },
    tracks: tracks.map(([name, group], track) => ({ name, group, busy: busyBins(byTrack[track], elapsed) })),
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
    },
    vias: VIAS,
    placements: rest.placements ?? [],
    failed: operations.flatMap(({ failure }, operation) => (failure ? [{ operation, reason: failure }] : [])),
    blocked: columns(blocked, ["operation", "from", "to", "cause"]),
    device: { ...columns(device, ["operation", "track", "from", "to"]), name: [...device.keys()] },
    device_names: device.map(({ name }) => name),
    path: columns(path, ["operation", "from", "to"]),
  };
}

/** 100 ms with one of everything. By total time the kinds are solve, drive, load, tidy, copy and check. */
export function smallRecording(name = (text) => text) {
  const at = (from, to) => ({ start: from * MS, end: to * MS });
  const span = (operation, from, to) => ({ operation, from: from * MS, to: to * MS });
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
    report: {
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
      regions: [
        { name: name("assemble"), place: "gpu", groups: "io", calls: 2, inclusive_ns: MS, exclusive_ns: MS },
      ],
      samples: [{ name: name("residual"), count: 2, minimum: 1, mean: 2, maximum: 3 }],
      counters: [
        {
          kind: name("solve"),
          name: name("PAPI_TOT_INS"),
          total: null,
          operations: 0,
          estimated: 0,
          uncounted: 1,
          reason: name("no such event"),
        },
      ],
      failures: [{ name: name("check"), reason: name("too large"), count: 1, first_at_ns: 70 * MS }],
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
