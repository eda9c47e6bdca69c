// Uses regions and wrapped callables in the ways that its arguments name, in order, with no host of its own.
// Flags of the runtime may follow them.
#include <debrief/debrief.h>
#include <sys/wait.h>
#include <unistd.h>

#include <iostream>
#include <latch>
#include <map>
#include <thread>

#include "support/burn.h"

using namespace debrief;
using namespace debrief::ProfilingMeasurements;
using namespace std::chrono_literals;

namespace {

using Arguments = std::vector<char*>;

void call_region(std::string_view name, int times) {
  for (int i = 0; i < times; ++i) const ScopedRegion region(name);
}

Runtime make_runtime(Arguments arguments) {
  int count = static_cast<int>(arguments.size());
  arguments.push_back(nullptr);
  return {count, arguments.data(), {.cpus = 1}};
}

void regions(const Arguments& /*arguments*/) {
  DEBRIEF_REGION("outer");
  call_region("inner", 10);
  std::jthread(call_region, "elsewhere", 5).join();
}

/// Prints how many responses its own requests got, and how many of those tell of a processor.
void callables(const Arguments& /*arguments*/) {
  int responses = 0;
  int with_processor = 0;
  Mailbox mailbox([&](const ProfilingResponse& response) {
    ++responses;
    with_processor += response.has_measurement<OperationProcessorUsage>() ? 1 : 0;
  });
  for (int i = 0; i < 20; ++i)
    Profiled(mailbox, "asked", Mailbox::requests<OperationStatus, OperationProcessorUsage>(), [] {})();
  std::jthread([&] {
    for (int i = 0; i < 20; ++i) Profiled(mailbox, "unasked", {}, [] {})();
  }).join();
  std::cout << responses << " responses, " << with_processor << " with a processor\n";
}

/// Two threads have a region open from before a runtime until after it.
void around(const Arguments& arguments) {
  call_region("before", 3);
  std::latch has_begun(1);
  std::latch may_end(1);
  std::jthread bystander([&] {
    DEBRIEF_REGION("bystander");
    has_begun.count_down();
    may_end.wait();
  });
  has_begun.wait();
  {
    DEBRIEF_REGION("around");
    Runtime runtime = make_runtime(arguments);
    for (int i = 0; i < 7; ++i) runtime.cpus().spawn("task", [] { call_region("during", 1); });
    runtime.drain();
  }
  may_end.count_down();
  call_region("after", 2);
}

void callable_in_task(const Arguments& arguments) {
  Mailbox mailbox([](const ProfilingResponse& /*response*/) {});
  Runtime runtime = make_runtime(arguments);
  runtime.cpus().spawn("task", [&] { Profiled(mailbox, "callable", {}, [] { burn(50ms); })(); });
  runtime.drain();
  call_region("outside", 1);
}

void record_to(const std::string& path) {
  Recorder recorder(path);
  Profiled(recorder, "own", Recorder::requests(), [] { call_region("in own", 1); })();
}

void fork_with_region(const Arguments& /*arguments*/) {
  DEBRIEF_REGION("forking");
  const pid_t child = fork();
  if (child == 0) {
    call_region("in child", 1);
    std::exit(0);
  }
  waitpid(child, nullptr, 0);
}

void exit_in_region(const Arguments& /*arguments*/) {
  DEBRIEF_REGION("exiting");
  std::exit(0);
}

/// Only the callable that never ends is silent about its dependencies.
void exit_in_callable(const Arguments& /*arguments*/) {
  const Profiled declared("declared", [] {}, {.after = {}});
  profiled_wait([&] { std::jthread(declared).join(); });
  Profiled("silent", [] { std::exit(0); })();
}

/// Prints its process's id, and does nothing more until it is killed.
void idle(const Arguments& /*arguments*/) {
  std::cout << getpid() << '\n' << std::flush;
  for (;;) pause();
}

}  // namespace

int main(int argc, char** argv) try {
  const std::map<std::string_view, void (*)(const Arguments&)> steps{
      {"regions", regions},
      {"callables", callables},
      {"around", around},
      {"callable-in-task", callable_in_task},
      {"own-file", [](const Arguments& /*arguments*/) { record_to("own.debrief"); }},
      {"same-file", [](const Arguments& /*arguments*/) { record_to("run.debrief"); }},
      {"fork", fork_with_region},
      {"exit", exit_in_region},
      {"exit-in-callable", exit_in_callable},
      {"idle", idle}};
  const Arguments arguments(argv, argv + argc);
  for (const std::string_view word : std::span(arguments).subspan(1)) {
    if (!word.starts_with("--")) steps.at(word)(arguments);
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
