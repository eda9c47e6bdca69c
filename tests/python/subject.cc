// The run that debrief_test.py reads. It also saves one response, as response.bin in the working directory.
#include <debrief/debrief.h>

#include <fstream>
#include <iostream>
#include <thread>

namespace {

using namespace debrief;
using namespace debrief::ProfilingMeasurements;

/// Two steps with a merge between them, which is wider than the traces draw in full.
void launch_steps(Runtime& runtime) {
  constexpr int width = 70;
  std::vector<Event> firsts;
  firsts.reserve(width);
  for (int i = 0; i < width; ++i) {
    firsts.push_back(runtime.cpus().spawn(
        "first", [] { std::this_thread::sleep_for(std::chrono::microseconds(500)); }, {.tags = {{"i", i}}}));
  }
  const Event merged = Event::merge(firsts);
  for (int i = 0; i < width; ++i) runtime.cpus().spawn("second", [] {}, {.after = merged});
}

/// One task that fails, and one that therefore never starts.
void launch_failure(Runtime& runtime) {
  const Event failed = runtime.cpus().spawn("failing", [] { throw std::runtime_error("no luck"); },
                                            {.tags = {{"key", 7}, {"mixed", -5}}});
  runtime.cpus().spawn("poisoned", [] {}, {.after = failed});
}

void save_response(const ProfilingResponse& response) {
  const ByteSpan bytes = response.bytes();
  std::ofstream("response.bin", std::ios::binary)
      .write(reinterpret_cast<const char*>(bytes.data()), static_cast<std::streamsize>(bytes.size()));
}

void launch_measured(Runtime& runtime, const Callback& callback) {
  ProfilingRequestSet requests;
  requests.add_request(runtime.utility(), callback)
      .add_measurement<OperationTimeline, OperationFinishEvent, OperationIdentity, OperationMemoryUsage>()
      .add_user_data("payload");
  const auto body = [] {
    DEBRIEF_REGION("outer");
    { DEBRIEF_REGION("inner"); }
  };
  runtime.cpus().spawn("=odd,\"\xff", body,
                       {.requests = requests, .tags = {{"key", INT64_MAX}, {"mixed", "text"}}});
}

}  // namespace

int main(int argc, char** argv) try {
  Runtime runtime(argc, argv, {.cpus = 2});
  launch_steps(runtime);
  launch_failure(runtime);
  const Callback save = runtime.register_callback("save", save_response);
  launch_measured(runtime, save);
  runtime.drain();
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
