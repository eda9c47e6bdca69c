// What the command puts into the page. Times are integer nanoseconds from the start of the recording, and
// null means not reached or not known.

interface PageData {
  report: Summary;
  /** What the top of the page shows and the report lacks. `no_path` says why there is no critical path. */
  headline: { failed: number; utilisation: number | null; no_path: string | null };
  /** In display order. `busy` runs from 0 to 255 in equal bins of the elapsed time. */
  tracks: { name: string; group: TrackGroup; busy: number[] }[];
  /** The mean number of operations that were ready and not started, in the same bins. */
  queued: number[];
  /** Step functions. */
  memory: { name: string; time: number[]; bytes: number[] }[];
  /** Tasks and transfers that `operations` leaves out. If there are any, the page is aggregated. */
  omitted: number;
  /** Columns, ascending by start. Elsewhere an operation is its row in these, or -1 for none. */
  operations: {
    kind: number[];
    track: number[];
    /** Counted from the start of the row before. */
    start: number[];
    length: number[];
    queued: number[];
    waiting: number[];
    /** Its own row less that of its last dependency; 0 for none. */
    cause: number[];
    via: number[];
    /** Where it was allowed to run, or -1 if that is not known. Empty if it is known of none. */
    placement: number[];
  };
  vias: string[];
  placements: string[];
  failed: { operation: number; reason: string }[];
  /** Waits inside tasks, ascending by operation. */
  blocked: Spans & { cause: number[] };
  /** Kernels and copies on GPUs, ascending by operation. */
  device: Spans & { track: number[]; name: number[] };
  device_names: string[];
  /** The critical path in time order. A step includes its operation's queueing, and its work on a GPU. */
  path: Spans;
}

type TrackGroup = "processor" | "channel" | "gpu";

interface Spans {
  operation: number[];
  from: number[];
  to: number[];
}

/** What `debrief report --json` prints. */
interface Summary {
  file: string;
  complete: boolean;
  warnings: string[];
  processes: { node: number; host: string; command: string[]; started: string }[];
  elapsed_ns: number;
  operations: number;
  time: Phases;
  kinds: Kind[];
  processors: { name: string; operations: number; busy_ns: number; utilisation: number; pinned?: number }[];
  transfers: {
    source: string | null;
    target: string | null;
    count: number;
    bytes: number;
    time_ns: number;
    bytes_per_second: number | null;
  }[];
  memories: { name: string; instances: number; peak_bytes: number; peak_at_ns: number }[];
  counters: {
    kind: string;
    name: string;
    total: number | null;
    operations: number;
    estimated: number;
    uncounted: number;
    reason: string | null;
  }[];
  regions: {
    name: string;
    place: "thread" | "logged" | "gpu";
    groups: string;
    calls: number;
    inclusive_ns: number;
    exclusive_ns: number;
  }[];
  samples: { name: string; count: number; minimum: number; mean: number | null; maximum: number }[];
  failures: { name: string; reason: string; count: number; first_at_ns: number | null }[];
  accounts: Record<"one_in" | "recorded" | "dropped" | "lost" | "unfinished", number> & {
    program: Record<"requested" | "delivered" | "suppressed" | "dropped" | "lost" | "threw", number>;
  };
  critical_path: CriticalPath | null;
}

type Phases = Record<"waiting_ns" | "queued_ns" | "running_ns" | "blocked_ns", number>;

interface Kind extends Phases {
  name: string;
  type: "task" | "transfer" | "barrier phase" | "subgraph";
  count: number;
  failed: number;
  total_ns: number;
  median_ns: number | null;
  p99_ns: number | null;
  max_ns: number | null;
  gpu_ns: number;
  histogram: { from_ns: number; to_ns: number; count: number }[];
}

interface CriticalPath {
  length_ns: number;
  running_ns: number;
  queued_ns: number;
  outside_ns: number;
  handover_ns: number;
  unknown_ns: number;
  work_ns: number;
  span_ns: number;
  parallelism: number | null;
  speedup_bound: number | null;
  kinds: { name: string; steps: number; running_ns: number; queued_ns: number }[];
  span_kinds: { name: string; running_ns: number }[];
}

// TypeScript 5.9's library lacks this.
interface Uint8ArrayConstructor {
  fromBase64(text: string): Uint8Array<ArrayBuffer>;
}
