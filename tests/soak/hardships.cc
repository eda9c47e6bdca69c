#include "soak/hardships.h"

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <fstream>
#include <latch>

#include "soak/mix.h"
#include "support/sanitizers.h"

using namespace debrief;

namespace {

struct Hardships {
  bool stalls = false;
  bool floods = false;
  bool forks = false;
  bool lacks_memory = false;
};

/// A sanitizer has no room for so many stacks, no way to limit memory, and no threads in a forked child.
Hardships choose_hardships(Dice& dice) {
  const auto toss = [&] { return dice.one_in(2); };
  Hardships chosen{toss(), toss() && DEBRIEF_UNDER_SANITIZER == 0, toss() && DEBRIEF_UNDER_SANITIZER == 0};
  chosen.lacks_memory = !chosen.floods && !chosen.forks && DEBRIEF_UNDER_SANITIZER == 0;  // Those need some.
  return chosen;
}

/// The child of a task makes a runtime of its own, and exits from a task of that.
bool child_gives_its_code(int code) {
  static_cast<void>(std::fflush(stdout));
  const pid_t child = fork();
  if (child == 0) {
    static Runtime own({.cpus = 1, .transport = TransportKind::NONE});
    own.cpus().spawn("exit", [code] { std::exit(code); });
    own.drain();
    _exit(0);
  }
  int status = 0;
  return waitpid(child, &status, 0) == child && WIFEXITED(status) && WEXITSTATUS(status) == code;
}

/// While it exists, the process gets no further address space.
class MemoryShortage {
 public:
  MemoryShortage() {
    getrlimit(RLIMIT_AS, &before_);
    rlim_t pages = 0;
    std::ifstream("/proc/self/statm") >> pages;
    const rlimit present{pages * static_cast<rlim_t>(getpagesize()), before_.rlim_max};
    setrlimit(RLIMIT_AS, &present);
  }
  ~MemoryShortage() { setrlimit(RLIMIT_AS, &before_); }

 private:
  rlimit before_{};
};

/// Returns the operations that it ran.
std::uint64_t run_hard_round(Dice& dice) {
  const Hardships hardships = choose_hardships(dice);
  Runtime runtime({.cpus = 1 + static_cast<int>(dice.below(3)),
                   .response_budget = std::size_t{1} << (dice.one_in(2) ? 16U : 26U),
                   .budget_patience = std::chrono::milliseconds(1)});
  std::uint64_t calls = 0;
  const Callback callback =
      runtime.register_callback("count", [&](const ProfilingResponse& /*response*/) { ++calls; });
  ProfilingRequestSet requests;
  requests.add_request(runtime.utility(), callback)
      .add_measurement<ProfilingMeasurements::OperationTimeline, ProfilingMeasurements::OperationIdentity>()
      .set_priority(static_cast<int>(dice.below(3)) - 1);

  std::latch has_passed(1);
  if (hardships.stalls) runtime.utility().spawn("stall", [&] { has_passed.wait(); }, {.priority = 2});
  const UserEvent go = UserEvent::create();
  const UserEvent flood_ends = UserEvent::create();
  std::atomic<std::size_t> started = 0;
  std::vector<Event> tasks(hardships.floods ? limits::suspended_tasks + dice.below(5000)
                                            : dice.below(20'000));
  for (Event& task : tasks) {
    const auto body = [&, forks = hardships.forks && dice.one_in(5000),
                       code = 1 + static_cast<int>(dice.below(100))] {
      ++started;
      if (forks) require(child_gives_its_code(code), "a forked child to exit with its code");
      if (hardships.floods) flood_ends.wait();
    };
    task = runtime.cpus().spawn("hard", body, {requests, go, static_cast<int>(dice.below(2))});
  }
  const Event all = Event::merge(tasks);
  {
    std::optional<MemoryShortage> shortage;
    if (hardships.lacks_memory) shortage.emplace();
    go.trigger();
    while (hardships.floods && started < limits::suspended_tasks * 7 / 8) std::this_thread::yield();
    flood_ends.trigger();
    require(all.wait_faultaware() == WaitResult::TRIGGERED, "every task to succeed");
  }
  has_passed.count_down();
  runtime.drain();

  const Ledger ledger = runtime.ledger();
  require(ledger.delivered == calls && calls + ledger.dropped == tasks.size(), "every request to be settled");
  require(ledger.dropped == 0 || hardships.lacks_memory, "nothing to be dropped while there is memory");
  return tasks.size();
}

}  // namespace

int endure_hardships(std::uint64_t seed, std::uint64_t operations) {
  Dice dice(seed);
  int rounds = 0;
  for (std::uint64_t done = 0; done < operations; ++rounds) done += run_hard_round(dice);
  return rounds;
}
