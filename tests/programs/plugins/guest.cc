// A plug-in that uses the runtime, the regions and the recording of whoever calls it.
#include <debrief/profiling/regions.h>
#include <debrief/runtime/processor.h>

#include <stdexcept>

extern "C" [[gnu::visibility("default")]] void work() {
  debrief::Region("handed over").end();
  DEBRIEF_REGION("in the guest");
  debrief::Processor::current().spawn("from the guest", [] {}).wait();
}

extern "C" [[gnu::visibility("default")]] void fail() {
  debrief::Region("handed over").end();
  throw std::runtime_error("the guest failed");
}
