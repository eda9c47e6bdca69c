// A run with something for every table of the report. With the argument `hang`, it exits while a task runs.
#include <debrief/debrief.h>

#include <cstdlib>
#include <latch>
#include <stdexcept>
#include <string_view>
#include <thread>
#include <vector>

using namespace debrief;
using namespace std::chrono_literals;

namespace {

void solve(int tile) {
  DEBRIEF_REGION("sweep", "field");
  for (int pass = 0; pass < 3; ++pass) {
    DEBRIEF_REGION("relax", "field");
    std::this_thread::sleep_for(tile == 5 ? 10ms : 1ms);
  }
}

void log_numbers() {
  for (const double kelvin : {300.1, 300.25, 300.4}) Region("temperature").sample(kelvin);
  Region("residual").sample(3.2e-17);
  Region("energy").sample(-1.5e44);
  trace_send(1, 0, 4096);
  trace_receive(1, 0, 4096);
}

void run_tiles(Runtime& runtime) {
  const auto note = runtime.register_callback("note", [](const ProfilingResponse& /*response*/) {});
  ProfilingRequestSet requests;
  requests.add_request(runtime.utility(), note).add_measurement<ProfilingMeasurements::OperationTimeline>();
  const Rect points = Rect::of_size(4096);
  const RegionInstance grid = runtime.memory().create_instance("grid", {points, {Field::of<float>(0)}});
  const Event cleared = Transfer(points).fill({grid, 0}, 0.0F).launch("clear");
  for (int i = 0; i < 8; ++i) {
    runtime.cpus().spawn("tile", [i] { solve(i); },
                         {.requests = requests, .after = cleared, .size = 64, .tags = {{"i", i}}});
  }
  runtime.drain();
  runtime.cpus().spawn("driver", [&] {
    for (int i = 0; i < 3; ++i) runtime.cpus().spawn("part", [] { std::this_thread::sleep_for(2ms); }).wait();
    log_numbers();
  });
  runtime.drain();
}

/// One failure cancels a task directly, and that cancels another through a merged event.
void run_failures(Runtime& runtime) {
  const UserEvent gate = UserEvent::create();
  const Event fetched = runtime.cpus().spawn("fetch", [] {}, {.after = gate});
  const Event parsed =
      runtime.cpus().spawn("parse", [] { throw std::runtime_error("bad header"); }, {.after = fetched});
  const Event linked = runtime.cpus().spawn("link", [] {}, {.after = parsed});
  runtime.cpus().spawn("pack", [] {}, {.after = Event::merge({fetched, linked})});
  gate.trigger();
  runtime.drain();
}

}  // namespace

int main(int argc, char** argv) {
  Runtime runtime(argc, argv, {.cpus = 2});
  run_tiles(runtime);
  run_failures(runtime);
  if (argc < 2 || std::string_view(argv[1]) != "hang") return 0;
  static std::latch has_started(1);
  runtime.cpus().spawn("stuck", [] {
    has_started.count_down();
    for (;;) std::this_thread::sleep_for(1s);
  });
  has_started.wait();
  std::exit(0);  // NOLINT(concurrency-mt-unsafe): leaving a task behind is the point.
}
