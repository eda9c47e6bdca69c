#include "scheduler/stack_overflow.h"

#include <fmt/format.h>
#include <unistd.h>

#include <csignal>
#include <mutex>

#include "scheduler/activation.h"
#include "scheduler/worker.h"

namespace debrief::detail {
namespace {

struct sigaction earlier_fault_action {};

/// Runs in a signal handler, so it neither allocates nor locks.
void report_overflow(const SchedulerThread& thread) {
  constexpr std::size_t longest_name = 200;
  std::string_view what = "the runtime's code on";
  std::string_view name = "a processor";
  if (const Activation* activation = thread.activation) {
    what = activation->kind == Activation::TASK ? "task" : "callback";
    name = activation->name;
  }
  std::array<char, 512> line{};
  const char* end =
      fmt::format_to_n(
          line.data(), line.size(),
          "debrief: {} \"{}\" overflowed its stack of {} KiB; DEBRIEF_STACK_SIZE sets a larger one\n", what,
          name.substr(0, longest_name), thread.worker->running_stack().bytes().size() >> 10U)
          .out;
  [[maybe_unused]] const ssize_t written =
      ::write(STDERR_FILENO, line.data(), static_cast<std::size_t>(end - line.data()));
}

void on_fault(int number, siginfo_t* info, void* context) {
  const SchedulerThread* thread = current_thread;
  const bool was_sent = info->si_code <= 0;
  const struct sigaction& earlier = earlier_fault_action;
  if (!was_sent && thread != nullptr && thread->worker != nullptr &&
      thread->worker->running_stack().is_in_guard(info->si_addr)) {
    report_overflow(*thread);
  } else if (earlier.sa_handler != SIG_DFL && earlier.sa_handler != SIG_IGN) {
    if ((earlier.sa_flags & SA_RESETHAND) != 0) static_cast<void>(std::signal(number, SIG_DFL));
    if ((earlier.sa_flags & SA_SIGINFO) != 0) {
      earlier.sa_sigaction(number, info, context);
    } else {
      earlier.sa_handler(number);
    }
    return;
  }
  // Restore the default action. A real fault then recurs on return, so a core dump shows where it happened. A
  // signal that was sent has to be raised again.
  static_cast<void>(std::signal(number, SIG_DFL));
  if (was_sent) static_cast<void>(std::raise(number));
}

void handle_faults() {
  sigaction(SIGSEGV, nullptr, &earlier_fault_action);
  struct sigaction action = earlier_fault_action;
  action.sa_sigaction = on_fault;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK | (action.sa_flags & SA_NODEFER);
  sigaction(SIGSEGV, &action, nullptr);
}

}  // namespace

void StackOverflowWatch::install_handler() {
  static std::once_flag once;
  std::call_once(once, handle_faults);
}

StackOverflowWatch::StackOverflowWatch(const Mapping& signal_stack) {
  stack_t present{};
  if (sigaltstack(nullptr, &present) != 0 || (present.ss_flags & SS_DISABLE) == 0) return;
  stack_t own{};
  own.ss_sp = signal_stack.bytes().data();
  own.ss_size = signal_stack.bytes().size();
  has_set_stack_ = sigaltstack(&own, nullptr) == 0;
}

StackOverflowWatch::~StackOverflowWatch() {
  stack_t none{};
  none.ss_flags = SS_DISABLE;
  if (has_set_stack_) sigaltstack(&none, nullptr);
}

}  // namespace debrief::detail
