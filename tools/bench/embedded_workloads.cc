// Empty callables on other executors, with and without requests. Each executor has two threads.
#include <debrief/profiling/asio.h>
#include <tbb/global_control.h>
#include <tbb/task_group.h>

#include <boost/asio/io_context.hpp>
#include <boost/asio/thread_pool.hpp>

#include "workloads.h"

namespace {

using namespace debrief;
using namespace debrief::ProfilingMeasurements;
namespace asio = boost::asio;

constexpr long windows_per_turn = 10;

/// Requests those measurements of `fan` that apply to a wrapped callable.
ProfilingRequestSet requests_for(long serial) {
  ProfilingRequestSet requests;
  requests.add_request(Mailbox::request())
      .add_measurement<OperationStatus, OperationTimeline, OperationEventWaits>()
      .add_user_data(Payload::of(serial));
  return requests;
}

void check(const ProfilingResponse& response) {
  const auto status = response.get<OperationStatus>();
  const auto timeline = response.get<OperationTimeline>();
  const auto waits = response.get<OperationEventWaits>();
  const auto payload = response.user_data<Payload>();
  require(status && status->succeeded(), "a successful status");
  require(
      timeline && timeline->create_time <= timeline->start_time && timeline->start_time <= timeline->end_time,
      "a timeline in order");
  require(waits && waits->intervals.empty(), "no waits");
  require(payload.complement == ~payload.serial, "the payload that was sent");
}

/// `profiled` and `plain` each run `window` callables to completion; `profiled` also runs their callbacks.
template <class ProfiledWindow, class PlainWindow>
Result against_plain(long count, const Mailbox& mailbox, ProfiledWindow&& profiled, PlainWindow&& plain) {
  const auto turn_of = [](auto& run_window) {
    return [&run_window] {
      return nanoseconds_each(window * windows_per_turn, [&] {
        for (long i = 0; i < windows_per_turn; ++i) run_window();
      });
    };
  };
  const long turns = std::max(1L, count / window / windows_per_turn);
  const Result result = compare(turns, turn_of(profiled), turn_of(plain));
  require(std::cmp_equal(mailbox.delivered(), (turns + 1) * window * windows_per_turn),
          "each response to arrive once");
  return result;
}

/// The driver posts to a pool of one thread, and runs the callbacks itself.
Result on_asio(long count) {
  asio::io_context home;
  const auto keep_running = asio::make_work_guard(home);
  asio::thread_pool pool(1);
  const Mailbox mailbox(check, post_to(home.get_executor()));
  const ProfiledExecutor profiled(pool.get_executor(), mailbox, "empty", requests_for(0));
  const auto run_window = [&](const auto& executor) {
    bool is_done = false;
    for (long i = 0; i < window; ++i) asio::post(executor, [] {});
    asio::post(pool, [&] { asio::post(home, [&] { is_done = true; }); });
    while (!is_done) home.run_one();  // NOLINT(bugprone-infinite-loop): a handler sets it.
  };
  return against_plain(
      count, mailbox, [&] { run_window(profiled); }, [&] { run_window(pool.get_executor()); });
}

/// Each task has a freshly built request, and the callbacks run on the threads that finish them.
Result on_tbb(long count) {
  const tbb::global_control two_threads(tbb::global_control::max_allowed_parallelism, 2);
  const Mailbox mailbox(check);
  tbb::task_group tasks;
  const auto run_window = [&](auto&& make_task) {
    for (long i = 0; i < window; ++i) tasks.run(make_task(i));
    tasks.wait();
  };
  return against_plain(
      count, mailbox,
      [&] {
        run_window([&](long serial) { return Profiled(mailbox, "empty", requests_for(serial), [] {}); });
      },
      [&] { run_window([](long /*serial*/) { return [] {}; }); });
}

}  // namespace

Result measure_embedded(std::string_view workload, long count, int /*utility_processors*/) {
  return workload == "asio" ? on_asio(count) : on_tbb(count);
}
