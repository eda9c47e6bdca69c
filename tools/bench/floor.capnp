# The floor's message. It has the contents of a response of `fan`, laid out as one would at first.

@0xc7b6bb54a31b02cc;

using Cxx = import "/capnp/c++.capnp";
$Cxx.namespace("floor_wire");

struct Answer {
  struct Status {
    result @0 :UInt8;
    errorCode @1 :Int32;
    errorDetails @2 :Data;
  }

  struct Timeline {
    create @0 :Int64;
    ready @1 :Int64;
    start @2 :Int64;
    end @3 :Int64;
    complete @4 :Int64;
  }

  struct Wait {
    start @0 :Int64;
    ready @1 :Int64;
    end @2 :Int64;
    event @3 :UInt64;
  }

  operation @0 :UInt64;
  present @1 :UInt32;  # A bit for each measurement.
  processor @2 :UInt64;
  finishEvent @3 :UInt64;
  payload @4 :Data;
  status @5 :Status;
  timeline @6 :Timeline;
  waits @7 :List(Wait);
}
