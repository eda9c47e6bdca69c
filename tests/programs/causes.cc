// Real runs whose reports have a known truth. usage: causes NAME, under `debrief run`. Sleeps stand for work.
#include <debrief/debrief.h>
#include <unistd.h>

#include <iostream>
#include <latch>
#include <map>
#include <thread>

namespace {

using namespace debrief;
using namespace debrief::ProfilingMeasurements;
using namespace std::chrono_literals;

void work() { std::this_thread::sleep_for(20ms); }

/// Two steps of 20 ms, whose merge is made only when both inputs have finished.
void late_merge(Runtime& runtime) {
  const Event left = runtime.cpus().spawn("input", work);
  const Event right = runtime.cpus().spawn("input", work);
  runtime.cpus().spawn("launcher",
                       [&runtime, left, right] {
                         runtime.cpus().spawn("after", work, {.after = Event::merge({left, right})});
                       },
                       {.priority = -1});
}

void latched(Runtime& runtime) {
  for (int batch = 0; batch < 3; ++batch) {
    const auto done = std::make_shared<std::latch>(8);
    for (int i = 0; i < 8; ++i) {
      runtime.cpus().spawn("tile",
                           [done] {
                             work();
                             done->count_down();
                           },
                           {.size = 100 * i, .tags = {{"i", i}, {"note", "=a,\"b\""}}});
    }
    done->wait();
  }
}

void set_up(Runtime& runtime) {
  std::this_thread::sleep_for(300ms);
  runtime.cpus().spawn("tile", [] { DEBRIEF_REGION("inside"); });
}

/// A task, a phase and an instance each lead to the next only through a callback.
void relay(Runtime& runtime) {
  const UserEvent done = UserEvent::create();
  const auto ask = [&runtime](const Callback& callback) {
    ProfilingRequestSet requests;
    requests.add_request(runtime.utility(), callback).add_measurement<OperationStatus, InstanceMemoryUsage>();
    return requests;
  };
  const Callback after_phase =
      runtime.register_callback("after phase", [&](const ProfilingResponse& /*response*/) {
        // On its own processor, so that neither can start before the callback has blocked or returned.
        runtime.utility().spawn("waited for", work).wait();
        runtime.utility().spawn("last", [done] {
          work();
          done.trigger();
        });
      });
  const Barrier barrier = Barrier::create("phase", 1);
  barrier.add_requests(ask(after_phase));
  const Callback after_task =
      runtime.register_callback("after task", [barrier](const ProfilingResponse& /*response*/) {
        work();
        barrier.arrive();
      });
  runtime.cpus().spawn("first", work, {.requests = ask(after_task)});
  done.wait();
  runtime.drain();
}

/// A transfer that runs `step`, and so takes as long as that does.
void reduce_with(Runtime& runtime, void (*step)()) {
  const RegionInstance data =
      runtime.memory().create_instance("data", {Rect::of_size(1), {Field::of<int>(0), Field::of<int>(1)}});
  const Reduction reduction =
      runtime.register_reduction<int, int>("step", [step](int& /*target*/, int /*source*/) { step(); });
  Transfer(Rect::of_size(1)).reduce({data, 0}, {data, 1}, reduction).launch("fold");
}

void transfer(Runtime& runtime) { reduce_with(runtime, work); }

/// The watchdog ends it.
void deadlock(Runtime& runtime) {
  const Barrier barrier = Barrier::create("phase", 2);
  runtime.cpus().spawn("worker", [barrier] {
    barrier.arrive();
    barrier.wait();
  });
}

void hang(Runtime& runtime) {
  const Event stuck = runtime.cpu(0).spawn("stuck", [] { pause(); }, {.tags = {{"i", 11}}});
  runtime.cpu(1).spawn("waiter", [stuck] { stuck.wait(); });
  std::cout << getpid() << '\n' << std::flush;
}

void hang_in_transfer(Runtime& runtime) {
  reduce_with(runtime, [] { pause(); });
  std::cout << getpid() << '\n' << std::flush;
}

}  // namespace

int main(int argc, char** argv) try {
  const std::map<std::string, void (*)(Runtime&)> causes{{"late-merge", late_merge},
                                                         {"latched", latched},
                                                         {"set-up", set_up},
                                                         {"relay", relay},
                                                         {"transfer", transfer},
                                                         {"deadlock", deadlock},
                                                         {"hang", hang},
                                                         {"hang-in-transfer", hang_in_transfer}};
  Runtime runtime(argc, argv, {.cpus = 1});
  causes.at(argc > 1 ? argv[1] : "")(runtime);
  runtime.drain();
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
