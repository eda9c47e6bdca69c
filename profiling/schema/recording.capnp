# One chunk of a Debrief recording. docs/formats.md says how chunks are framed and compressed.
#
# Fields and enumerants are only ever added. A reader skips those that it does not know.

@0xb3f1c6a0d27e84c9;

using Cxx = import "/capnp/c++.capnp";
$Cxx.namespace("debrief::wire");

using Debrief = import "debrief.capnp";

const chunkMarker :UInt32 = 0x43524244;

struct Chunk {
  # Each can be understood alone. They come in no particular order, but for a process's last.

  marker @0 :UInt32;  # Always chunkMarker.
  process @1 :Process;
  counts @2 :Counts;  # At the moment of writing.
  isLast @3 :Bool;    # The process has closed its recorder, and its counts are final.

  responses @4 :Data;  # Whole Response messages of one segment each, one after another.
  links @5 :List(Link);
  regionPaths @6 :List(RegionPath);  # Those that this chunk's events need, each after its parent.
  regionEvents @7 :List(RegionEvent);
  taskKinds @8 :List(TaskKind);  # Those that are in groups. Only the last chunk has them.
  callbacks @9 :List(Callback);

  running @10 :List(Running);  # What had been running or blocked for half a second or more at `runningTime`.
  runningTime @11 :Debrief.Time = Debrief.never;  # If it is never, the chunk says nothing about what is running.

  written @12 :Int64;  # In nanoseconds since 1970 by the calendar clock, or zero. `counts.time` drifts from that.
  discarded @13 :Discarded;  # Only the chunks that a trimmed file begins with have it.
}

struct Discarded {
  # The chunks of this process that were removed on purpose. A reader counts their contents as read.

  until @0 :Int64;  # The file has all that ended later, in any process. It is Process.zeroTime plus a Time.
  responses @1 :UInt64;
  links @2 :UInt64;
  callbacks @3 :UInt64;
  regionEvents @4 :UInt64;
}

struct Process {
  # One recorder. It is the same in all of that recorder's chunks, except that `lanes` may grow.

  job @0 :UInt64;  # A random number that the nodes of one job share. Ids mean nothing outside their job.
                  # It equals `identity` in a recorder of wrapped callables and regions.
  node @1 :UInt16;
  nodes @2 :UInt32;  # The number in the job.
  host @3 :Data;
  command @4 :List(Data);  # The program and its arguments, cut off after 4 KiB.
  zeroTime @5 :Int64;      # The job's Time zero, in nanoseconds since 1970 by this host's calendar clock.
  processors @6 :List(Debrief.ProcessorId);
  oneIn @7 :UInt64;   # One operation in so many was recorded.
  hasLinks @8 :Bool;  # Whether it records links.
  run @9 :UInt64;     # What the processes that were started together share. Zero if it is not known.
  identity @10 :UInt64;  # What the recorders of one process of the operating system share, or zero.

  leader :group {
    # A process that started this one and may start more, so that the run is live while it is. Zeros for none.
    space @11 :UInt64;  # Stands for the kernel and the namespace in which the pid has its meaning.
    pid @12 :Int32;
    started @13 :UInt64;  # In clock ticks since the kernel's start.
  }

  lanes @14 :List(Lane);  # All that the host has named so far, in the order that it named them.
  dependenciesUnknown @15 :Bool;  # The operations may depend on each other in ways that the host cannot see.
  startTime @16 :Debrief.Time = Debrief.never;  # When the host started, if the recorder is a host's.
  notes @17 :List(Data);  # Sentences about what the host could not see. The list may grow, as `lanes` does.
}

struct Lane {
  # A place where operations run one at a time, or a group of such places. Responses and region paths name it
  # as their processor. A lane of the kind GPU is a device's queue: its operations are device work.

  id @0 :Debrief.ProcessorId;  # Unique among the recorders that share a Process.identity.
  name @1 :Data;
  members @2 :List(Debrief.ProcessorId);  # Of a group, which is only ever an operation's placement.
  thread @3 :Int64 = -1;  # The RegionPath.thread of the regions that belong on it though they name no processor.
}

struct Counts {
  # Of one recorder, since it was opened.

  expected @0 :UInt64;  # The operations and instances that were given its request, if its host counts them.
  received @1 :UInt64;  # The responses that it was given.
  dropped @2 :UInt64;   # Those of them that could not be written.
  links @3 :UInt64;     # The links that it was given, written or not.

  ledger :group {
    # The program's own requests, of which the recorder's are none.
    requested @4 :UInt64;
    delivered @5 :UInt64;
    suppressed @6 :UInt64;
    dropped @7 :UInt64;
    lost @8 :UInt64;
    threw @12 :UInt64;
  }

  regionEvents @9 :UInt64;  # Those that it was given, written or not.
  regionFaults @10 :Debrief.RegionFaults;
  passedOver @11 :UInt64;  # The operations that were left out since their groups were disabled.
  time @13 :Debrief.Time = Debrief.never;  # When they were taken, if the recorder is a host's.
  callbacks @14 :UInt64;  # The calls of callbacks that it was given, written or not.
}

struct Link {
  # A dependency that no response shows. Fields that a kind does not mention are zero.

  enum Kind {
    merge @0;     # `after` is an input of the merged `event`. An operation with several dependencies has a
                  # merged event as its precondition.
    trigger @1;   # At `time`, `task` triggered the user `event`, to follow `after`.
    arrival @2;   # At `time`, `task` arrived at the barrier phase `event`, to follow `after`.
    step @3;      # The subgraph step `event` starts after the step `after`.
    lastStep @4;  # The subgraph instantiation `event` ends after the step `after`.
    wait @5;      # From `since` to `time`, `task` waited for `after`, which is zero if the wait was cut short.
    drain @6;     # From `since` to `time`, an outside thread waited for all operations.
    nextPhase @7; # The barrier phase `event` follows the phase `after`.
    poison @8;    # At `time`, the failure of `task` or its call of cancel poisoned `event`.
    callback @9;  # The call `callback`, which had heard of `task`, launched the operation `event`.
    callbackWait @10;  # From `since` to `time`, the call `callback` waited for `after`.
    threadLaunch @11;  # The outside `thread` launched the operation `event`. Thread 0 needs no such link.
    threadAsleep @12;  # Between `since` and `time`, the outside `thread` slept in the kernel for `asleep`.
  }

  kind @0 :Kind;
  event @1 :Debrief.EventId;
  after @2 :Debrief.EventId;
  task @3 :Debrief.EventId;  # Its finish event. Zero outside any task; for what a callback did, the operation that it heard of.
  time @4 :Debrief.Time;
  since @5 :Debrief.Time;
  callback @6 :UInt64;  # The Callback.id of the call that did it, if one did.
  thread @7 :UInt32;    # If neither a task nor a callback did it: the outside thread, numbered from 0 as they first act.
  asleep @8 :Int64;     # Nanoseconds.
}

struct Callback {
  # One call of a callback.

  id @0 :UInt64;  # Unique among the calls of one recorder.
  name @1 :Data;
  subject @2 :Debrief.EventId;  # The operation that caused the response, if that is known.
  processor @3 :Debrief.ProcessorId;
  placement @4 :Debrief.ProcessorId;
  priority @5 :Int32;
  queued @6 :Debrief.Time;  # The response was queued on this node.
  start @7 :Debrief.Time;
  end @8 :Debrief.Time;
}

struct Running {
  # A task, a transfer or a call of a callback that has started and not ended.

  event @0 :Debrief.EventId;  # An operation's finish event.
  callback @1 :UInt64;        # Or a call's Callback.id.
  name @2 :Data;
  processor @3 :Debrief.ProcessorId;
  launch @4 :Debrief.Launch;
  tags @5 :Debrief.Tags;
  creator @6 :Debrief.EventId;  # For a call, its Callback.subject.
  precondition @7 :Debrief.EventId;
  createTime @8 :Debrief.Time;
  readyTime @9 :Debrief.Time;
  startTime @10 :Debrief.Time;
  blockedSince @11 :Debrief.Time = Debrief.never;  # Never, if it is running.
  isTransfer @12 :Bool;
}

struct TaskKind {
  name @0 :Data;
  groups @1 :Data;  # Their names, with "+" between them.
}

struct RegionPath {
  parent @0 :UInt32;  # Its position from 1. Zero for a root, which stands for a task or for the thread.
  name @1 :Data;      # The region's. For a root, the task's, or empty.
  groups @2 :Data;

  # Only a root has these.
  thread @3 :UInt32;  # A number within the process.
  processor @4 :Debrief.ProcessorId;
  place @5 :Debrief.RegionPlace;
}

struct RegionEvent {
  enum Kind {
    span @0;     # A call, or the part of one between two suspensions, with its children in that time.
    mark @1;     # A point event, whose `value` is 1.
    sample @2;   # Of `value`.
    count @3;    # A call of the path's parent counted `value` of the PAPI event in the name; NaN if it could not.
    send @4;     # A message of `value` bytes, with `peer` and `tag`.
    receive @5;  # Likewise.
  }

  kind @0 :Kind;
  isFirst @1 :Bool = true;      # The span begins its call.
  isOutermost @2 :Bool = true;  # No call around the span has the same path.
  path @3 :UInt32;              # Its position from 1. Never a root.
  start @4 :Debrief.Time;
  length @5 :Int64;     # Nanoseconds.
  childTime @6 :Int64;  # Nanoseconds.
  childCalls @7 :UInt64;
  value @8 :Float64;
  peer @9 :Int32;
  tag @10 :Int32;
}
