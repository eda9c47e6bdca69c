#include "program.h"

#include <debrief/profiling/host/text.h>
#include <fmt/format.h>

#include "flags.h"

namespace debrief::detail::realm {

Program::Program(int argc, char** argv)
    : runtime(argc, argv, {.cpus = 1, .utility = 1, .io = 0}),
      pass_on_shutdown_(runtime.register_task<ShutdownRequest>(
          "shutdown", [this](const ShutdownRequest& request) { note(request); })) {
  runtime.on_node_lost([this](NodeId node) {
    subscribers.announce_loss(runtime.nodes()[node]);
    wake_waiter();
  });
}

void Program::start(std::span<char* const> arguments) {
  if (const Program* last = instance_.load(); last != nullptr && !last->has_stopped_) {
    throw UsageError("init was called again before wait_for_shutdown");
  }
  std::vector<std::string> words = apply_realm_flags(arguments);
  std::vector<char*> argv;
  std::ranges::transform(words, std::back_inserter(argv), [](std::string& word) { return word.data(); });
  delete instance_.exchange(nullptr);
  Clock::now();  // So that times count from here at the latest.
  try {
    instance_ = new Program(static_cast<int>(argv.size()), argv.data());
  } catch (const UsageError& error) {
    throw UsageError(with_realm_flag(error.what(), arguments));
  }
  Realm::Network::my_node_id = get().runtime.node();
  Realm::Network::max_node_id = static_cast<int>(get().runtime.nodes().size()) - 1;
  [[maybe_unused]] static const int registered = std::atexit(warn_if_cut_short);
}

Program& Program::get() {
  Program* program = instance_.load(std::memory_order_acquire);
  if (program == nullptr)
    throw UsageError("there is no runtime: Realm::Runtime::init has not been called, or has failed");
  return *program;
}

void Program::warn_if_cut_short() {
  const Program* program = instance_.load();
  if (program == nullptr || program->process_ != getpid() || program->runtime.ledger().outstanding() == 0)
    return;
  hosting::warn("the process is ending before wait_for_shutdown, with requests unanswered: " +
                hosting::printed(program->runtime.ledger()));
}

void Program::ask_for_shutdown(Event after, int code) {
  after.state();  // Throws for an unknown event here, where the caller can catch it.
  try {
    for (const NodeInfo& node : runtime.nodes()) {
      if (node.id != runtime.node())
        node.utility.spawn(pass_on_shutdown_, {after, code}, {.priority = INT_MAX});
    }
  } catch (const UsageError&) {
    // This node is shutting down, so the others have been asked already.
  }
  note({after, code});  // Last, as launches may be refused from then on.
}

void Program::note(const ShutdownRequest& request) {
  const MutexLock lock(mutex_);
  if (!shutdown_after_) shutdown_after_ = request.after;
  if (exit_code_ == 0) exit_code_ = request.code;
  asked_.notify_all();
  wake_waiter();
}

void Program::wake_waiter() {
  is_woken_ = true;
  wake_up_.cancel();
}

// This waits for an event, not a condition variable, so that the watchdog sees the wait. A merge ends early
// only if an input is poisoned, which is why `wake_up_` is cancelled and not triggered.
bool Program::await_wake_up() {
  MutexLock lock(mutex_);
  is_awaited_ = true;
  if (is_woken_) return true;
  std::vector<Event> inputs = top_level_tasks_;
  lock.unlock();
  inputs.push_back(wake_up_);
  Event::merge(inputs).wait_faultaware();
  return is_woken_ || wake_up_.state() == EventState::PENDING;
}

void Program::add_top_level_task(Event finished) {
  const MutexLock lock(mutex_);
  top_level_tasks_.push_back(finished);
  if (is_awaited_) wake_waiter();
}

std::optional<Event> Program::failed_top_level_task() {
  std::erase_if(top_level_tasks_, [](Event task) { return task.state() == EventState::TRIGGERED; });
  const auto has_failed = [](Event task) { return task.state() == EventState::POISONED; };
  if (top_level_tasks_.empty() || !std::ranges::all_of(top_level_tasks_, has_failed)) return std::nullopt;
  return top_level_tasks_.front();
}

bool Program::may_have_lost_top_level_task() const {
  return top_level_tasks_.empty() && std::ranges::any_of(runtime.nodes(), [this](const NodeInfo& node) {
           return runtime.is_lost(node.id);
         });
}

int Program::await_shutdown() {
  if (Processor::current().exists())
    throw UsageError("wait_for_shutdown cannot be called from a task: it would wait for itself");
  const bool is_deadlocked = !await_wake_up();
  const auto is_asked = [this] {
    mutex_.assume_held();
    return shutdown_after_.has_value();
  };
  MutexLock lock(mutex_);
  while (!is_deadlocked && !asked_.wait_for(lock, std::chrono::milliseconds(100), is_asked)) {
    shutdown_after_ = failed_top_level_task();
    if (shutdown_after_)
      hosting::warn("shutting down, as the top-level task has failed without asking for that");
    // Shutting down now is safe: this node goes on working for the others until they shut down too.
    if (may_have_lost_top_level_task()) break;
  }
  const Event after = shutdown_after_.value_or(Event());
  lock.unlock();
  const int native_code = runtime.shutdown({.after = after});
  lock.lock();
  has_stopped_ = true;
  if (!shutdown_after_) {
    hosting::warn(is_deadlocked ? "shut down, as nothing was left that could ask for that"
                                : "shut down, as a node has been lost and nobody asked for that");
    return 1;
  }
  return exit_code_ != 0 ? exit_code_ : native_code;
}

bool Program::add_reduction(Realm::ReductionOpID id, Reduction apply, std::optional<Reduction> fold) {
  const MutexLock lock(mutex_);
  if (id == 0 || !reductions_.emplace(std::pair(id, false), apply).second) return false;
  if (fold) reductions_.emplace(std::pair(id, true), *fold);
  return true;
}

Reduction Program::reduction(Realm::ReductionOpID id, bool is_fold) {
  const MutexLock lock(mutex_);
  const auto found = reductions_.find({id, is_fold});
  if (found == reductions_.end()) {
    throw UsageError(fmt::format("reduction {} is not registered{}", id, is_fold ? ", or has no fold" : ""));
  }
  return found->second;
}

}  // namespace debrief::detail::realm

constinit Realm::NodeID Realm::Network::my_node_id = 0;
constinit Realm::NodeID Realm::Network::max_node_id = 0;
