// Start-up, shutdown, the machine and the clock.
#include <debrief/profiling/host/text.h>

#include <random>

#include "program.h"

namespace debrief {

Runtime& realm::runtime() { return detail::realm::Program::get().runtime; }

namespace detail::realm {

bool add_reduction(Realm::ReductionOpID id, Reduction apply, std::optional<Reduction> fold) {
  return Program::get().add_reduction(id, apply, fold);
}

Realm::AddressSpace queries::local_address_space() { return Program::get().runtime.node(); }

int queries::Near::affinity_to(Near other) const {
  if (!shares_node_with(other)) return 0;
  if (is_memory == other.is_memory) return 1;
  const MemoryId memory{{is_memory ? id : other.id}};
  const ProcessorId processor{{is_memory ? other.id : id}};
  if (memory.kind() != MemoryKind::GPU) return 1;
  return processor.kind() == ProcessorKind::GPU && processor.index() == memory.index() ? 2 : 0;
}

std::size_t queries::random_below(std::size_t bound) {
  static thread_local std::minstd_rand generator(std::random_device{}());
  return std::uniform_int_distribution<std::size_t>(0, bound - 1)(generator);
}

}  // namespace detail::realm
}  // namespace debrief

namespace Realm {

using debrief::detail::realm::Program;

namespace {

template <class Thing>
std::set<Thing> all(const Machine& machine, void (Machine::*add_to)(std::set<Thing>&) const) {
  std::set<Thing> things;
  (machine.*add_to)(things);
  return things;
}

/// Gives `own` to the other nodes, and returns the events that they passed to the same call.
std::vector<Event> exchange(Event own) {
  debrief::Runtime& runtime = Program::get().runtime;
  std::vector<Event> others;
  if (runtime.nodes().size() == 1) return others;  // Skips `all_gather`, which a task may not call.
  for (const std::optional<Event>& event : runtime.all_gather(own)) {
    if (event && event->exists() && *event != own) others.push_back(*event);
  }
  return others;
}

/// Spawns this node's share of a collective launch, once every node's `wait_on` has triggered. Returns an
/// event for the shares of all the nodes.
Event spawn_together(const std::vector<Processor>& targets, Processor::TaskFuncID id, const void* args,
                     std::size_t arglen, Event wait_on, int priority, debrief::SourceLocation source) {
  std::vector<Event> preconditions = exchange(wait_on);
  preconditions.push_back(wait_on);
  const Event ready = preconditions.size() == 1 ? wait_on : Event::merge_events(preconditions);
  std::vector<Event> finished;
  finished.reserve(targets.size());
  for (const Processor target : targets)
    finished.push_back(target.spawn(id, args, arglen, ready, priority, source));
  const auto merged = [&] { return finished.size() == 1 ? finished.front() : Event::merge_events(finished); };
  for (const Event event : exchange(merged())) finished.push_back(event);
  for (const Event event : finished) Program::get().add_top_level_task(debrief::realm::native(event));
  return merged();
}

}  // namespace

// Not inline, or a client whose `Runtime` is only passed around would be warned that it is unused.
Runtime::Runtime() = default;

// NOLINTNEXTLINE(readability-non-const-parameter): the signature is Realm's.
bool Runtime::init(int* argc, char*** argv) const {
  const bool has_arguments = argc != nullptr && argv != nullptr;
  try {
    Program::start(has_arguments ? std::span(*argv, static_cast<std::size_t>(*argc)) : std::span<char*>());
    return true;
  } catch (const debrief::Error& error) {
    debrief::hosting::warn(error.what());
    return false;
  }
}

bool Runtime::register_task(Processor::TaskFuncID id, Processor::TaskFuncPtr function) const {
  debrief::detail::realm::TaskTable& tasks = Program::get().tasks;
  if (tasks.add(id, tasks.processors(), function, {})) return true;
  debrief::hosting::warn("task " + std::to_string(id) + " is already registered, and keeps its function");
  return false;
}

Event Runtime::collective_spawn(Processor target, Processor::TaskFuncID id, const void* args,
                                std::size_t arglen, Event wait_on, int priority,
                                debrief::SourceLocation source) const {
  Program& program = Program::get();
  program.tasks.at(id, debrief::realm::native(target));
  const bool is_ours = target.address_space() % program.runtime.nodes().size() == program.runtime.node();
  return spawn_together(std::vector(is_ours ? 1 : 0, target), id, args, arglen, wait_on, priority, source);
}

Event Runtime::collective_spawn_by_kind(Processor::Kind kind, Processor::TaskFuncID id, const void* args,
                                        std::size_t arglen, bool one_per_node, Event wait_on, int priority,
                                        debrief::SourceLocation source) const {
  const Machine::ProcessorQuery of_kind =
      Machine::ProcessorQuery(Machine::get_machine()).only_kind(kind).local_address_space();
  std::vector<Processor> targets(of_kind.begin(), of_kind.end());
  if (one_per_node && !targets.empty()) targets = {targets.front()};
  // Check every target first, so that an error spawns nothing.
  for (const Processor target : targets) Program::get().tasks.at(id, debrief::realm::native(target));
  return spawn_together(targets, id, args, arglen, wait_on, priority, source);
}

void Runtime::shutdown(Event wait_on, int result_code) const {
  Program::get().ask_for_shutdown(debrief::realm::native(wait_on), result_code);
}

int Runtime::wait_for_shutdown() const { return Program::get().await_shutdown(); }

void Machine::get_all_processors(std::set<Processor>& processors) const {
  const debrief::Runtime& runtime = Program::get().runtime;
  for (const debrief::NodeInfo& node : runtime.nodes()) {
    for (const debrief::Processor processor : node.processors) {
      if (!runtime.is_lost(node.id) && debrief::detail::realm::is_listed(processor))
        processors.insert({processor.id});
    }
  }
}

void Machine::get_all_memories(std::set<Memory>& memories) const {
  const debrief::Runtime& runtime = Program::get().runtime;
  for (const debrief::NodeInfo& node : runtime.nodes()) {
    if (runtime.is_lost(node.id)) continue;
    for (const debrief::Memory memory : node.id == runtime.node() ? runtime.memories() : node.memories)
      memories.insert({memory.id});
  }
}

void Machine::add_subscription(MachineUpdateSubscriber* subscriber) const {
  Program::get().subscribers.add(subscriber);
}

void Machine::remove_subscription(MachineUpdateSubscriber* subscriber) const {
  Program::get().subscribers.remove(subscriber);
}

std::size_t Machine::get_address_space_count() const {
  return static_cast<std::size_t>(Network::max_node_id) + 1;
}

Machine::ProcessorQuery::ProcessorQuery(const Machine& machine)
    : Query(all(machine, &Machine::get_all_processors)) {}

Machine::MemoryQuery::MemoryQuery(const Machine& machine) : Query(all(machine, &Machine::get_all_memories)) {}

// Compares the clocks a few times and keeps the quickest comparison, in case the thread is preempted during
// one.
long long Clock::get_calibration_error() {
  const auto system_time = [] {
    return debrief::Duration(std::chrono::steady_clock::now().time_since_epoch()).count();
  };
  std::pair<long long, long long> best{LLONG_MAX, 0};
  for (int attempt = 0; attempt < 4; ++attempt) {
    const long long before = system_time();
    const long long ours = current_time_in_nanoseconds(true);
    const long long width = system_time() - before;
    best = std::min(best, {width, ours - before - width / 2});
  }
  return best.second;
}

}  // namespace Realm
