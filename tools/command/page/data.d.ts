// What the command puts into the page. Times are integer nanoseconds from the start of the recording, and
// null means not reached or not known.

interface PageData {
  report: Summary;
  /** What the top of the page shows and the report lacks. `no_path` says why there is no critical path. */
  headline: {
    failed: number;
    utilisation: number | null;
    device_utilisation: number | null;
    bound_work_ns: number;
    no_path: string | null;
  };
  /** In display order. `busy` runs from 0 to 255 in equal bins of the elapsed time, and is empty for regions. */
  tracks: { name: string; group: TrackGroup; is_cpu: boolean; busy: number[] }[];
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
    /** Where it was launched, likewise. */
    source: number[];
  };
  vias: string[];
  placements: string[];
  sources: string[];
  /** For each of the report's kinds, its longest operation. */
  longest: number[];
  /** These three are ascending by operation, and leave out those that have nothing. */
  tags: { operation: number[]; text: string[] };
  off_cpu: { operation: number[]; asleep: number[]; preempted: number[] };
  failed: { operation: number[]; failure: number[] };
  /** What `failure` refers to. */
  failure_texts: FailureText[];
  /** Operations that failed without starting, in order of failing. At most one of the two causes is not -1. */
  unstarted: Record<"kind" | "failure" | "at" | "source" | "cause" | "unstarted_cause", number[]> & {
    tags: string[];
  };
  /** In the order of the report's. */
  unfinished: number[];
  /** Calls of regions, or their parts between suspensions. */
  calls: { region: number[]; track: number[]; from: number[]; to: number[] };
  omitted_calls: number;
  /** The tree of call paths. A root has the parent -1, and its task's name or none. */
  regions: { name: string[]; place: string[]; parent: number[] };
  /** For each event that regions have counted. */
  event_units: Record<string, string>;
  prediction: Prediction | null;
  /** Waits inside tasks, ascending by operation. */
  blocked: Spans & { cause: number[] };
  /** Kernels and copies on GPUs, ascending by operation. */
  device: Spans & { track: number[]; name: number[] };
  device_names: string[];
  /** The critical path in time order. A step includes its operation's queueing, and its work on a GPU. */
  path: Spans;
}

type TrackGroup = "processor" | "channel" | "gpu" | "region";

interface FailureText {
  name: string;
  reason: string;
  is_consequence: boolean;
}

interface Prediction {
  recorded_cpus: number;
  scaling: { cpus: number; predicted_ns: number }[];
  /** `kind` is a row of the report's kinds. */
  gains: { kind: number; gain_ns: number }[];
  assumptions: string[];
}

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
  processes: { name: string; node: number; host: string; command: string[]; started: string }[];
  findings: Finding[];
  /** Null unless the page is of a part of the run. */
  window: object | null;
  elapsed_ns: number;
  lifetime_ns: number | null;
  clock_error_ns: number;
  unfinished: {
    name: string;
    type: string;
    state: string;
    track: string;
    source: string | null;
    tags: string;
    started_ns: number;
    age_ns: number;
  }[];
  operations: number;
  time: Phases;
  kinds: Kind[];
  processors: {
    name: string;
    operations: number;
    busy_ns: number;
    callbacks_ns: number;
    utilisation: number;
    pinned?: number;
  }[];
  transfers: {
    source: string | null;
    target: string | null;
    count: number;
    bytes: number;
    time_ns: number;
    bytes_per_second: number | null;
  }[];
  memories: { name: string; instances: number; peak_bytes: number; peak_at_ns: number }[];
  counters: Counter[];
  regions: (Calls & { name: string; place: "thread" | "logged" | "gpu" })[];
  call_paths: (Calls & { thread: string; task: string | null; regions: string[] })[];
  messages: Record<"from" | "to" | "sent" | "bytes_sent" | "received" | "bytes_received", number>[];
  samples: { name: string; count: number; minimum: number; mean: number | null; maximum: number }[];
  failures: { name: string; reason: string; count: number; first_at_ns: number | null }[];
  unlisted_failures: number;
  accounts: Record<"one_in" | "recorded" | "dropped" | "lost" | "unfinished", number> & {
    program: Record<"requested" | "delivered" | "suppressed" | "dropped" | "lost" | "threw", number>;
  };
  critical_path: CriticalPath | null;
}

interface Finding {
  id: string;
  kind: string | null;
  source: string | null;
  cost_ns: number;
  text: string;
  advice: string;
  predicted_gain_ns: number | null;
}

interface Counter {
  kind: string;
  name: string;
  unit: string | null;
  total: number | null;
  /** Only the page's copy of the report is sure to have this. */
  mean: number | null;
  operations: number;
  estimated: number;
  uncounted: number;
  reason: string | null;
}

interface Calls {
  groups: string;
  calls: number;
  child_calls: number;
  inclusive_ns: number;
  exclusive_ns: number;
  counters: Record<string, number | null>;
}

type Phases = Record<"waiting_ns" | "queued_ns" | "running_ns" | "blocked_ns", number>;

interface Kind extends Phases {
  name: string;
  type: "task" | "transfer" | "callback" | "barrier phase" | "subgraph";
  count: number;
  failed: number;
  total_ns: number;
  median_ns: number | null;
  p99_ns: number | null;
  max_ns: number | null;
  source: string | null;
  running_median_ns: number | null;
  running_p99_ns: number | null;
  waiting_median_ns: number | null;
  queued_median_ns: number | null;
  off_cpu_ns: number | null;
  gpu_ns: number;
  histogram: { from_ns: number; to_ns: number; count: number }[];
}

interface PathStep {
  name: string | null;
  track: string | null;
  from_ns: number;
  to_ns: number;
  running_ns: number;
  queued_ns: number;
  via: string;
}

/** If only the work and the span are known, the parts of the length are null. */
interface CriticalPath {
  length_ns: number;
  running_ns: number | null;
  queued_ns: number | null;
  outside_ns: number | null;
  handover_ns: number | null;
  unknown_ns: number | null;
  unknown_dependencies: number;
  steps: PathStep[];
  unlisted_steps: number;
  work_ns: number;
  span_ns: number;
  parallelism: number | null;
  speedup_bound: number | null;
  depends_on_threads: boolean;
  kinds: { name: string; steps: number; running_ns: number; queued_ns: number }[];
  span_kinds: { name: string; running_ns: number }[];
}
