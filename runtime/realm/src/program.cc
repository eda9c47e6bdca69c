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
    announce_news();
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
  if (program == nullptr || program->runtime.ledger().outstanding() == 0) return;
  hosting::warn("the process is ending before wait_for_shutdown, with requests unanswered: " +
                hosting::printed(program->runtime.ledger()));
}

void Program::ask_for_shutdown(Event after, int code) {
  after.state();  // Refuses an unknown event here, where the caller can see it.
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
  const std::lock_guard lock(mutex_);
  if (!shutdown_after_) shutdown_after_ = request.after;
  if (exit_code_ == 0) exit_code_ = request.code;
  asked_.notify_all();
  announce_news();
}

void Program::announce_news() {
  has_news_ = true;
  no_news_.cancel();
}

// It waits for an event, so that the watchdog sees the wait. Only poison ends a merge at the first of its
// inputs.
bool Program::await_news() {
  std::unique_lock lock(mutex_);
  is_awaited_ = true;
  if (has_news_) return true;
  std::vector<Event> inputs = top_level_tasks_;
  lock.unlock();
  inputs.push_back(no_news_);
  Event::merge(inputs).wait_faultaware();
  return has_news_ || no_news_.state() == EventState::PENDING;
}

void Program::add_top_level_task(Event finished) {
  const std::lock_guard lock(mutex_);
  top_level_tasks_.push_back(finished);
  if (is_awaited_) announce_news();
}

std::optional<Event> Program::failed_top_level_task() {
  std::erase_if(top_level_tasks_, [](Event task) { return task.state() == EventState::TRIGGERED; });
  const auto has_failed = [](Event task) { return task.state() == EventState::POISONED; };
  if (top_level_tasks_.empty() || !std::ranges::all_of(top_level_tasks_, has_failed)) return std::nullopt;
  return top_level_tasks_.front();
}

bool Program::may_be_forsaken() const {
  return top_level_tasks_.empty() && std::ranges::any_of(runtime.nodes(), [this](const NodeInfo& node) {
           return runtime.is_lost(node.id);
         });
}

int Program::await_shutdown() {
  if (Processor::current().exists())
    throw UsageError("wait_for_shutdown cannot be called from a task: it would wait for itself");
  const bool is_deadlocked = !await_news();
  std::unique_lock lock(mutex_);
  while (!is_deadlocked && !asked_.wait_for(lock, std::chrono::milliseconds(100),
                                            [this] { return shutdown_after_.has_value(); })) {
    shutdown_after_ = failed_top_level_task();
    if (shutdown_after_)
      hosting::warn("shutting down, as the top-level task has failed without asking for that");
    if (may_be_forsaken()) break;  // This node goes on working for the others until they shut down too.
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
  const std::lock_guard lock(mutex_);
  if (id == 0 || !reductions_.emplace(std::pair(id, false), apply).second) return false;
  if (fold) reductions_.emplace(std::pair(id, true), *fold);
  return true;
}

Reduction Program::reduction(Realm::ReductionOpID id, bool is_fold) {
  const std::lock_guard lock(mutex_);
  const auto found = reductions_.find({id, is_fold});
  if (found == reductions_.end()) {
    throw UsageError(fmt::format("reduction {} is not registered{}", id, is_fold ? ", or has no fold" : ""));
  }
  return found->second;
}

}  // namespace debrief::detail::realm

constinit Realm::NodeID Realm::Network::my_node_id = 0;
constinit Realm::NodeID Realm::Network::max_node_id = 0;
