// Owns the runtime. The test links it into the loader, or has the loader load it as a plug-in.
#include <debrief/profiling/regions.h>
#include <debrief/runtime/runtime.h>

#include <iostream>

namespace {

debrief::Runtime& runtime() {
  static debrief::Runtime runtime({.cpus = 2});
  return runtime;
}

void print_backtrace(const debrief::ProfilingResponse& response) {
  if (const auto backtrace = response.get<debrief::ProfilingMeasurements::OperationBacktrace>()) {
    for (const std::string& symbol : backtrace->symbols) std::cout << symbol << '\n';
  }
}

}  // namespace

/// Runs `function` in a task, and prints the stack if it throws. `function` must end the region "handed
/// over".
extern "C" [[gnu::visibility("default")]] void run_in_task(void (*function)()) {
  using namespace debrief::ProfilingMeasurements;
  static const debrief::Callback print = runtime().register_callback("print", print_backtrace);
  debrief::ProfilingRequestSet requests;
  requests.add_request(runtime().utility(), print).add_measurement<OperationStatus, OperationBacktrace>();
  const auto body = [function] {
    // Its group is disabled, so only inline code and a thread-local variable know that it has begun.
    debrief::Region("handed over", "message").begin();
    function();
  };
  runtime().cpus().spawn("calls the guest", body, {.requests = requests});
  runtime().drain();
  std::cout << "nodes: " << runtime().nodes().size() << std::endl;
}
