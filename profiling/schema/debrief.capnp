# Debrief's responses and requests. Each is one Cap'n Proto message in the standard unpacked framing:
#
#     capnp convert binary:json debrief.capnp Response < response.bin
#
# Fields and measurement ids are only ever added. A reader skips those that it does not know.

@0xd579ddc1109d5b45;

using Cxx = import "/capnp/c++.capnp";
$Cxx.namespace("debrief::wire");

using Time = Int64;
# Nanoseconds since the job's zero point, on a clock that never steps back.

const never :Int64 = -9223372036854775808;
# The Time of a moment that was not reached.

using EventId = UInt64;
using InstanceId = UInt64;
# Bits 48 to 63 are the node and the rest is opaque. Zero names nothing.

const unknownEvent :EventId = 0xffffffffffffffff;
# As a precondition or an input of a merge, it stands for dependencies that the host cannot name.

using ProcessorId = UInt64;
# Bits 48 to 63 are the node, bits 32 to 39 the kind (1 CPU, 2 utility, 3 I/O, 4 GPU, 5 channel, 6 group),
# and bits 0 to 31 the position within that kind. Zero names nothing.

const anyLane :ProcessorId = 0x00000006ffffffff;
# The placement of an operation that may run on any of its host's CPU lanes.

using MemoryId = UInt64;
# As a ProcessorId, with the kinds 1 system and 2 GPU.

using Count = Int64;
# A number of hardware events, or -1 if they could not be counted. A CountStatus beside it says why.

const responseMarker :UInt32 = 0x50524244;
const requestMarker :UInt32 = 0x51524244;
const requestSetMarker :UInt32 = 0x53524244;
# The first four bytes of each root struct, which tell these messages from each other and from foreign ones.

# ---------------------------------------------------------------------------------------------------------
# Responses

struct Response {
  # The answer to one request. The five commonest measurements are part of this struct, which makes them
  # cheap to write and read. All the others, and the reason for every absence, are in `entries`.

  marker @0 :UInt32;  # Always responseMarker.
  payload @1 :Data;   # The request's payload, byte for byte.
  entries @2 :List(Entry);

  status :union {
    # Measurement 0. See Status for the fields.
    absent @3 :Void;
    present :group {
      result @4 :Status.Result;
      errorCode @5 :Int32;
      errorDetails @6 :Data;
    }
  }

  timeline :union {
    # Measurement 3. The moments that were reached are in this order.
    absent @7 :Void;
    present :group {
      createTime @8 :Time = .never;     # The operation was launched.
      readyTime @9 :Time = .never;      # Its precondition had triggered.
      startTime @10 :Time = .never;     # Its body began.
      endTime @11 :Time = .never;       # Its body returned, or it was cancelled before starting.
      completeTime @12 :Time = .never;  # All its work had stopped.
    }
  }

  eventWaits :union {
    # Measurement 4.
    absent @13 :Void;
    none @14 :Void;  # Measured, and no wait blocked.
    some @15 :EventWaits;
  }

  processorUsage :union {
    # Measurement 5: the processor that took the task.
    absent @16 :Void;
    present @17 :ProcessorId;
  }

  finishEvent :union {
    # Measurement 21: the event that the launch returned.
    absent @18 :Void;
    present @19 :EventId;
  }

  node @20 :UInt16;  # The node that made the response.

  clockError @21 :Int64;
  # The most, in nanoseconds, by which that node's clock was then off the job's. Zero in a job of one node.

  forRecorder @22 :Bool;  # If so, `entries` explain an absence only where taking the measurement failed.
}

struct Entry {
  # One measurement, or the reason why it is missing. An id that was not requested has no entry.

  id @0 :Int32;

  union {
    absent @1 :Absence;
    client @2 :Data;                       # Ids above 10000: the memory image of the client's struct.
    abnormalStatus @3 :Status;             # 1
    backtrace @4 :List(Frame);             # 2, innermost frame first.
    memoryUsage @5 :MemoryUsage;           # 6
    instanceStatus @6 :InstanceStatus;     # 7 and 8
    allocationSucceeded @7 :Bool;          # 9
    instanceTimeline @8 :InstanceTimeline; # 10
    instanceUsage @9 :InstanceUsage;       # 11
    cache @10 :CacheCounters;              # 12 (L1 code), 13 (L1 data), 14 (L2) and 15 (L3)
    ipc @11 :IpcCounters;                  # 16
    tlb @12 :TlbCounters;                  # 17
    branches @13 :BranchCounters;          # 18
    gpuTimeline @14 :GpuTimeline;          # 19
    subgraphs @15 :List(EventId);          # 20: the enclosing instantiations' finish events, innermost first.
    copyInfo @16 :List(CopyEntry);         # 22
    identity @17 :Identity;                # 1000
    cpuUsage @18 :CpuUsage;                # 1001
    namedNumbers @19 :List(NamedNumber);   # 1002
    barrierArrivals @20 :BarrierArrivals;  # 1003
    counters @21 :List(EventCount);        # 1004, in the order that the request named them.
    gpuActivities @22 :GpuActivities;      # 1005
    regions @23 :Regions;                  # 1006
    launch @24 :Launch;                    # 1007
    tags @25 :Tags;                        # 1008
    offCpu @26 :OffCpu;                    # 1009
  }
}

struct Absence {
  enum Reason {
    notRequested @0;
    notApplicable @1;  # This kind of operation, or this outcome, has no such measurement.
    notReached @2;     # The operation ended before the point where it is taken.
    unsupported @3;    # This machine or this build cannot take it.
    notPermitted @4;   # The system forbids taking it.
  }

  reason @0 :Reason;
  explanation @1 :Text;  # A sentence for people. Its wording may change.
}

struct Status {
  enum Result {
    completedSuccessfully @0;
    completedWithErrors @1;  # The body returned, but asynchronous work that it started failed.
    running @2;              # Never reported.
    interruptRequested @3;   # Never reported.
    terminatedEarly @4;      # It started, then threw, reported a fault or was cancelled.
    waiting @5;              # Never reported.
    ready @6;                # Never reported.
    cancelled @7;            # It never started.
  }

  result @0 :Result;

  errorCode @1 :Int32;
  # -1000 a wait met a poisoned event; -999 the precondition was poisoned; -998 cancelled; -997 an uncaught
  # exception; -996 a transfer could not move its data; -995 a GPU's driver reported an error; -994 a node was
  # lost; -993 the task was not registered where it was to run. Other codes are the application's. Zero on success.

  errorDetails @2 :Data;
  # For -1000 and -999, the EventId in the node's byte order. Otherwise the reason or message, as given.
}

struct Frame {
  pc @0 :UInt64;    # An address in the process that ran the task.
  symbol @1 :Text;  # "function at file:line", as far as known.
}

struct EventWaits {
  struct Interval {
    startTime @0 :Time = .never;  # The wait began.
    readyTime @1 :Time = .never;  # The event fired; never, if a cancellation or time-out came first.
    endTime @2 :Time = .never;    # The task resumed.
    event @3 :EventId;
  }

  intervals @0 :List(Interval);  # The first 65,536 waits that blocked, in program order.
  unlistedCount @1 :UInt64;      # The number of waits after those.
  unlistedTime @2 :Int64;        # Their summed length in nanoseconds.

  nested @3 :List(Interval);
  # The first 65,536 times that another recorded operation ran inside this one, on its thread, in order. They
  # have only a start and an end. A wait of the inner operation is among `intervals` too.

  unlistedNestedTime @4 :Int64;  # The summed length in nanoseconds of those after them.
}

struct GpuTimeline {
  startTime @0 :Time = .never;  # The first piece of device work began.
  endTime @1 :Time = .never;    # The last one ended.
  clockError @2 :Int64;         # Nanoseconds by which both may be shifted against the host's times.
  loose @3 :Bool;               # The two only enclose the work, and perhaps host code and idleness too.
  partial @4 :Bool;             # There may have been other work outside the two, which could not be seen.
}

struct GpuActivities {
  enum Kind {
    kernel @0;
    copy @1;
    fill @2;
    other @3;
  }

  struct Activity {
    kind @0 :Kind;
    name @1 :Text;
    startTime @2 :Time = .never;
    endTime @3 :Time = .never;
  }

  activities @0 :List(Activity);  # The first 65,536, in order of starting.
  unlistedCount @1 :UInt64;       # The number after those.
  clockError @2 :Int64;           # As in GpuTimeline.
  partial @3 :Bool;               # There may have been other work, which could not be seen.
}

struct Identity {
  enum Kind {
    task @0;
    transfer @1;
    barrierPhase @2;
    subgraph @3;  # One instantiation.
    instance @4;
  }

  name @0 :Text;  # As the client gave it, which need not be valid UTF-8.
  kind @1 :Kind;
  creator @2 :EventId;       # The finish event of the task or instantiation that launched it, if one did.
  precondition @3 :EventId;  # As given at the launch; in a subgraph, the last of the steps that it follows.
  enabler @4 :EventId;       # The finish event of the operation that made it ready, if it had to wait for one.
}

struct Launch {
  file @0 :Text;  # As the compiler named it. Empty if the place is not known.
  line @1 :UInt32;
  priority @2 :Int32;
  placement @3 :ProcessorId;  # Where it was allowed to run: one lane, a group or anyLane. Zero if that is not known.
  isShare @4 :Bool;  # It is one thread's part of work that is divided among as many threads as there are.
}

struct Tags {
  struct Tag {
    name @0 :Text;
    union {
      integer @1 :Int64;
      real @2 :Float64;
      text @3 :Text;
    }
  }

  size :union {
    absent @0 :Void;
    present @1 :Float64;  # In the program's own unit.
  }
  tags @2 :List(Tag);
}

struct OffCpu {
  # Nanoseconds of the task's running time, as sampled.

  asleep @0 :Int64;     # Its thread slept in the kernel, as for a lock or I/O.
  preempted @1 :Int64;  # Its thread could have run, but had no core.
  forLocks @2 :Int64;   # It waited for locks that its host knows of, spinning or asleep. This is not sampled.
}

struct CpuUsage {
  # Of the task alone, without whatever ran while it was suspended.

  cpuTime @0 :Int64;       # Nanoseconds in user and kernel mode.
  minorFaults @1 :UInt64;  # The number of page faults served from memory.
  majorFaults @2 :UInt64;  # The number of page faults that needed I/O.
}

struct NamedNumber {
  name @0 :Text;
  value @1 :Float64;  # The sum of what the task added, in the client's own unit.
}

struct BarrierArrivals {
  phase @0 :UInt64;                 # Its position in the barrier, from 0.
  expected @1 :UInt64;              # The number of arrivals that complete it.
  arrived @2 :UInt64;               # The number that were counted.
  lastTask @3 :EventId;             # The finish event of the task that made the last arrival, if a task did.
  lastProcessor @4 :ProcessorId;    # Where it was made; zero on an outside thread.
  lastPrecondition @5 :EventId;     # What it was to wait for, if anything.
  lastTime @6 :Time = .never;       # It was counted.
  previousTime @7 :Time = .never;   # The arrival before it was counted.
}

struct MemoryUsage {
  # If the parts of the transfer differ, the memories are those of the last.

  source @0 :MemoryId;  # Zero for a fill or a gather.
  target @1 :MemoryId;  # Zero for a scatter.
  size @2 :UInt64;      # Bytes over all fields, however many hops they take.
}

struct CopyEntry {
  enum Type {
    fill @0;
    reduce @1;
    copy @2;
  }

  sourceInstances @0 :List(InstanceId);
  targetInstances @1 :List(InstanceId);
  sourceFields @2 :List(Int32);  # Field ids.
  targetFields @3 :List(Int32);
  sourceIndexInstance @4 :InstanceId;  # Holds a gather's indices; otherwise zero.
  targetIndexInstance @5 :InstanceId;  # Holds a scatter's indices; otherwise zero.
  sourceIndexField @6 :Int32;          # The field id of those indices.
  targetIndexField @7 :Int32;
  type @8 :Type;
  hops @9 :UInt32;                      # The number of stages; 1 when direct.
  sourceMemories @10 :List(MemoryId);  # One for each source instance.
  targetMemories @11 :List(MemoryId);  # One for each target instance.
  size @12 :UInt64;                    # Bytes over the entry's fields, however many hops they take.
}

struct InstanceStatus {
  enum Result {
    awaitingAllocation @0;
    failedAllocation @1;
    cancelledAllocation @2;
    allocated @3;
    destroyedSuccessfully @4;
    corrupted @5;
    memoryLost @6;
    instanceCountExceeded @7;
  }

  result @0 :Result;
  errorCode @1 :Int32;    # As in Status.
  errorDetails @2 :Data;  # As in Status.
}

struct InstanceTimeline {
  instance @0 :InstanceId;
  createTime @1 :Time = .never;  # Creation was asked for.
  readyTime @2 :Time = .never;   # Storage was assigned.
  deleteTime @3 :Time = .never;  # It was destroyed.
}

struct InstanceUsage {
  instance @0 :InstanceId;
  memory @1 :MemoryId;
  size @2 :UInt64;  # Bytes.
}

enum CountStatus {
  notMeasured @0;
  exact @1;
  estimate @2;            # The event took turns with others on the hardware, and its count was scaled up.
  noSuchEvent @3;
  notOnThisProcessor @4;
  noHardwareCounters @5;
  notPermitted @6;
  tooManyAtOnce @7;
  notPerThread @8;        # It belongs to a PAPI component other than the processor's.
  countersInUse @9;       # The program runs a PAPI event set of its own on that thread.
  unknownProcessor @10;   # The installed PAPI is older than the processor.
  noKernelSupport @11;
  builtWithoutPapi @12;
  failed @13;
  partlyCounted @14;      # For some of the time the thread ran on a kind of core that does not count the event.
  dropped @15;            # Debrief had no memory for it, or no room in its tables.
}

struct EventCount {
  event @0 :Text;  # As the request spelled it.
  value @1 :Count = -1;
  status @2 :CountStatus;
}

struct CacheCounters {
  accesses @0 :Count = -1;
  misses @1 :Count = -1;
  accessesStatus @2 :CountStatus;
  missesStatus @3 :CountStatus;
}

struct IpcCounters {
  instructions @0 :Count = -1;
  cycles @1 :Count = -1;
  floatingPointInstructions @2 :Count = -1;
  loadInstructions @3 :Count = -1;
  storeInstructions @4 :Count = -1;
  branchInstructions @5 :Count = -1;
  instructionsStatus @6 :CountStatus;
  cyclesStatus @7 :CountStatus;
  floatingPointStatus @8 :CountStatus;
  loadStatus @9 :CountStatus;
  storeStatus @10 :CountStatus;
  branchStatus @11 :CountStatus;
}

struct TlbCounters {
  instructionMisses @0 :Count = -1;
  dataMisses @1 :Count = -1;
  instructionStatus @2 :CountStatus;
  dataStatus @3 :CountStatus;
}

struct BranchCounters {
  conditionalBranches @0 :Count = -1;
  takenBranches @1 :Count = -1;
  mispredictions @2 :Count = -1;
  conditionalStatus @3 :CountStatus;
  takenStatus @4 :CountStatus;
  mispredictionsStatus @5 :CountStatus;
}

# ---------------------------------------------------------------------------------------------------------
# Requests

struct Request {
  marker @0 :UInt32;  # Always requestMarker.
  processor @1 :ProcessorId;
  callback @2 :UInt32;           # The host's number for the callback. Zero names none.
  priority @3 :Int32;            # Higher runs first.
  reportIfEmpty @4 :Bool;        # Whether to answer even if no measurement is present.
  measurements @5 :List(Int32);  # Ids, ascending.
  payload @6 :Data;              # At most 16 MiB.

  slowerThan @7 :Int64 = -1;
  # Answer only if the operation takes more than this many nanoseconds from start to completion; -1 always.

  counterEvents @8 :List(Text);  # The PAPI events of measurement 1004; at most 128.
  forRecorder @9 :Bool;          # As in Response.
}

struct RequestSet {
  marker @0 :UInt32;           # Always requestSetMarker.
  requests @1 :List(Request);  # At most 1,024, in the order they were added.
}

enum RegionPlace {
  thread @0;  # The time of the thread that entered it.
  logged @1;  # It was logged afterwards, and has no parent or child.
  gpu @2;
}

struct RegionFaults {
  unmatchedEnds @0 :UInt64;  # Ends of regions that were not open.
  unended @1 :UInt64;        # Regions that were ended by the end of what enclosed them.
  dropped @2 :UInt64;        # Calls past a limit, without valid times, or of no finite value.
}

struct Regions {
  struct Path {
    place @0 :RegionPlace;
    task @1 :Text;
    regions @2 :List(Text);  # Outermost first.
    calls @3 :UInt64;
    childCalls @4 :UInt64;
    inclusive @5 :Int64;  # Nanoseconds, without those in which the task was suspended.
    exclusive @6 :Int64;  # Without those of its children too.
  }

  struct Samples {
    # In the program's own unit. A point event is a sample of 1.
    name @0 :Text;
    count @1 :UInt64;
    minimum @2 :Float64;
    maximum @3 :Float64;
    sum @4 :Float64;
    sumOfSquares @5 :Float64;
  }

  paths @0 :List(Path);
  samples @1 :List(Samples);
  faults @2 :RegionFaults;
}
