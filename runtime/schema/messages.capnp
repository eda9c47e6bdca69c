# What the nodes of a job say to each other. It is private: all the nodes of a job run the same release.
# A frame is one Message and then a tail of raw bytes, which is empty unless a comment says what it holds.
# Launches and reports are the exceptions: see src/cluster/flat_messages.h.
# Events, processors, memories and instances are their 64-bit ids. Times are nanoseconds on the job's clock.
@0xd3b7a41c9e5f6208;

using Cxx = import "/capnp/c++.capnp";
$Cxx.namespace("debrief::detail::messages");

const protocolVersion :UInt32 = 5;

struct Message {
  time @0 :Int64;  # When it was sent. The receiver's clock is never behind this afterwards.
  isWork @1 :Bool;  # Whether it can cause work. The job is not quiet while such a message is in transit.

  union {
    delivery :group {  # From the launcher to the callback's node. Tail: the response.
      processor @7 :UInt64;
      callback @8 :Registration;
      priority @9 :Int32;
      subject @2 :UInt64;  # The operation that the response is about.
    }
    receipt :group {  # To the launcher: what became of its deliveries since the last receipt.
      delivered @10 :UInt32;
      dropped @11 :UInt32;
      bytes @12 :UInt64;
      threw @3 :UInt32;  # How many of the delivered made their callback throw.
    }
    subscribe @13 :UInt64;  # An event of the receiver's. It answers with one `fired`, when the event fires.
    fired :group {
      event @14 :UInt64;
      isPoisoned @15 :Bool;
      cause @16 :UInt64;
      origin @4 :Data;  # If it is poisoned, a sentence on where the poison began. Empty if it is not known.
    }
    call @17 :Call;
    reply @18 :Reply;
    values @19 :SharedValues;
    stage @20 :ShutdownStage;
    lost @5 :UInt16;  # A node that the sender has lost, and the receiver must drop too. Tail: the reason.
    survey @6 :Survey;
  }
}

struct SharedValues {  # Of one all-gather, to a neighbour in the tree.
  struct Entry {
    node @0 :UInt16;
    bytes @1 :Data;
  }

  round @0 :UInt64;
  isResult @1 :Bool;  # Whether they are the whole job's values, and not only those of the sender's subtree.
  isLast @2 :Bool;  # If not, more of them follow in the next message.
  calls @3 :List(Entry);  # The name of each different collective call, with one node that made it.
  values @4 :List(Entry);
}

struct ShutdownStage {
  # To a neighbour in the tree:
  least @0 :UInt8;  # The least JobStages::Progress on the sender's side of their edge.
  isAnyCancelling @1 :Bool;
  # To every node, as the last frame of their connection:
  hasStopped @2 :Bool;
}

struct Survey {  # To a neighbour in the tree. A set of conditions has a bit for each Surveys::Condition.
  losses @0 :UInt16;  # How many nodes the sender has lost.

  union {
    ask @1 :Void;  # Upward: the sender's subtree wants a survey.
    wave :group {  # Downward. The answer is `counts`.
      isFirst @2 :Bool;
    }
    counts :group {  # Upward: the totals of the sender's subtree.
      holding @3 :UInt8;
      awaited @4 :UInt8;
      sent @5 :UInt64;
      received @6 :UInt64;
    }
    verdict @7 :UInt8;  # Downward: the conditions that held everywhere at once.
  }
}

struct Introduction {  # A node's contribution to the first all-gather.
  version @0 :UInt32;
  host @1 :Data;
  cpus @2 :UInt64;
  utility @3 :UInt64;
  io @4 :UInt64;
  gpus @5 :UInt64;
  processors @6 :List(UInt64);
  memories @7 :List(UInt64);
  timeout @8 :Int64;  # The setting node_timeout, which must be the same on every node.
  random @9 :UInt64;  # Node 0's value identifies the job.
}

struct Registration {  # Ids differ between nodes, so a callback or a reduction goes by its name.
  name @0 :Data;
  ordinal @1 :UInt32;  # How many were registered under that name before this one.
}

struct LaunchDetails {  # The parts of a launch that few have.
  label @0 :Label;  # Null unless a request asks for it.
  subgraphs @1 :List(UInt64);
  transfer @2 :Transfer;  # Null for a task.
}

struct Label {
  struct Tag {
    name @0 :Data;
    union {
      integer @1 :Int64;
      real @2 :Float64;
      text @3 :Data;
    }
  }

  file @0 :Text;
  line @1 :UInt32;
  size @2 :Float64 = nan;
  tags @3 :List(Tag);
}

struct Rect {
  loX @0 :Int64;
  loY @1 :Int64;
  loZ @2 :Int64;
  hiX @3 :Int64;
  hiY @4 :Int64;
  hiZ @5 :Int64;
}

struct Layout {
  bounds @0 :Rect;
  fields @1 :List(Field);
  isArrayOfStructs @2 :Bool;

  struct Field {
    id @0 :Int32;
    size @1 :UInt64;
    type @2 :UInt8;  # A NumberType.
  }
}

struct FieldRef {
  instance @0 :UInt64;
  field @1 :Int32;
  bytes @2 :UInt64;  # Zero for the whole value.
}

struct Transfer {
  domain @0 :Rect;
  parts @1 :List(Part);

  struct Part {
    source @0 :List(FieldRef);  # One field. If it holds indices, the fields that they point into follow.
    target @1 :List(FieldRef);
    value @2 :Data;
    union {
      noReduction @3 :Void;
      builtIn @4 :UInt32;
      registered @5 :Registration;
    }
    valueType @6 :UInt8;  # A NumberType.
  }
}

struct Call {
  number @0 :UInt64;  # Zero if no reply is wanted.

  union {
    time @1 :Void;
    queueLength @2 :UInt64;
    members @3 :UInt64;
    state @4 :UInt64;
    cancel :group {
      event @5 :UInt64;
      reason @6 :Data;
    }
    setPriority :group {
      event @7 :UInt64;
      priority @8 :Int32;
    }
    trigger :group {
      event @9 :UInt64;
      after @10 :UInt64;
      cause @11 :UInt64;
    }
    arrive :group {
      phase @12 :UInt64;
      count @13 :UInt32;
      task @14 :UInt64;
      processor @15 :UInt64;
      after @16 :UInt64;
    }
    nextPhase @17 :UInt64;
    addRequests :group {
      phase @18 :UInt64;
      setNumber @19 :UInt32;
      requests @20 :Data;
    }
    destroyBarrier @21 :UInt64;
    usage @22 :UInt64;
    createInstance :group {
      memory @23 :UInt64;
      name @24 :Data;
      layout @25 :Layout;
      after @26 :UInt64;
      creator @27 :UInt64;
      setNumber @28 :UInt32;
      requests @29 :Data;
    }
    readyEvent @30 :UInt64;
    layout @31 :UInt64;
    destroyInstance :group {
      instance @32 :UInt64;
      after @33 :UInt64;
    }
    pin @34 :UInt64;
    fetch :group {  # Reads from a pinned instance. The reply's tail: the values, packed.
      field @35 :FieldRef;
      piece @36 :Rect;
      blockKey @44 :UInt64;  # Unless it is zero, the values may instead precede the reply, as a block with this key.
    }
    unpin @37 :UInt64;
    unfinished @38 :Void;
    meter @39 :UInt8;  # A Meter::Action.
    standstill @40 :Void;
    explainStandstill @41 :Void;  # The reply is `unfinished`.
    remedy :group {  # Tries to end a standstill. The reply is `hadEffect`.
      kind @42 :UInt8;
      cause @43 :Data;
    }
  }
}

struct MeterReading {
  processor @0 :UInt64;
  idle @1 :Int64;
  overhead @2 :Int64;
  busy @3 :Int64;
  untraced @4 :Int64;
  tasks @5 :UInt64;
  sizedTasks @6 :UInt64;
  taskBytes @7 :UInt64;
  peakMemory @8 :UInt64;  # Zero if it is not known.
}

struct Reply {
  number @0 :UInt64;

  union {
    done @1 :Void;
    refusal :group {
      isLimit @2 :Bool;
      text @3 :Data;
    }
    time :group {
      value @4 :Int64;  # The sender's estimate of the job's time.
      error @5 :Float64;
      reference @6 :UInt16;  # The node whose clock that is an estimate of.
    }
    queueLength @7 :UInt64;
    members @10 :List(UInt64);
    state :group {
      value @11 :UInt8;
      origin @8 :Data;  # As in `Message.fired`.
    }
    hadEffect @12 :Bool;
    event @13 :UInt64;
    usage :group {
      capacity @14 :UInt64;
      used @15 :UInt64;
    }
    created :group {
      instance @16 :UInt64;
      ready @17 :UInt64;
    }
    instance :group {
      layout @18 :Layout;
      description @19 :Data;
    }
    unfinished :group {
      count @20 :UInt64;
      sentences @21 :List(Data);
    }
    readings @22 :List(MeterReading);
    standstill :group {  # The fields of the struct Standstill.
      degree @23 :UInt8;
      progress @24 :UInt64;
      inTransit @25 :Int64;
      isWaiting @26 :Bool;
      hasUnreportedWait @27 :Bool;
      isDeferringWork @28 :Bool;
      sleeps @9 :UInt64;
    }
  }
}
