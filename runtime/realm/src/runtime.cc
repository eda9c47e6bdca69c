// Start-up, shutdown, the machine and the clock.
#include <debrief/profiling/detail/text.h>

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

}  // namespace

// Not inline, or a client whose `Runtime` is only passed around would be warned that it is unused.
Runtime::Runtime() = default;

// NOLINTNEXTLINE(readability-non-const-parameter): as clients know it.
bool Runtime::init(int* argc, char*** argv) const {
  const bool has_arguments = argc != nullptr && argv != nullptr;
  try {
    Program::start(has_arguments ? std::span(*argv, static_cast<std::size_t>(*argc)) : std::span<char*>());
    return true;
  } catch (const debrief::Error& error) {
    debrief::detail::warn(error.what());
    return false;
  }
}

bool Runtime::register_task(Processor::TaskFuncID id, Processor::TaskFuncPtr function) const {
  debrief::detail::realm::TaskTable& tasks = Program::get().tasks;
  if (tasks.add(id, tasks.processors(), function, {})) return true;
  debrief::detail::warn("task " + std::to_string(id) + " is already registered, and keeps its function");
  return false;
}

Event Runtime::collective_spawn(Processor target, Processor::TaskFuncID id, const void* args,
                                std::size_t arglen, Event wait_on, int priority) const {
  const Event finished = target.spawn(id, args, arglen, wait_on, priority);
  Program::get().add_top_level_task(debrief::realm::native(finished));
  return finished;
}

Event Runtime::collective_spawn_by_kind(Processor::Kind kind, Processor::TaskFuncID id, const void* args,
                                        std::size_t arglen, bool one_per_node, Event wait_on,
                                        int priority) const {
  const Machine::ProcessorQuery all_of_kind = Machine::ProcessorQuery(Machine::get_machine()).only_kind(kind);
  std::vector<Processor> targets(all_of_kind.begin(), all_of_kind.end());
  if (one_per_node && !targets.empty()) targets.resize(1);
  for (const Processor target : targets)
    Program::get().tasks.at(id, debrief::realm::native(target));  // All, or none.
  std::vector<Event> finished;
  finished.reserve(targets.size());
  for (const Processor target : targets)
    finished.push_back(collective_spawn(target, id, args, arglen, wait_on, priority));
  return Event::merge_events(finished);
}

void Runtime::shutdown(Event wait_on, int result_code) const {
  Program::get().ask_for_shutdown(debrief::realm::native(wait_on), result_code);
}

int Runtime::wait_for_shutdown() const { return Program::get().await_shutdown(); }

void Machine::get_all_processors(std::set<Processor>& processors) const {
  for (const debrief::Processor processor : Program::get().tasks.processors())
    processors.insert({processor.id});
}

void Machine::get_all_memories(std::set<Memory>& memories) const {
  for (const debrief::Memory memory : Program::get().runtime.memories()) memories.insert({memory.id});
}

std::size_t Machine::get_address_space_count() const {
  return static_cast<std::size_t>(Network::max_node_id) + 1;
}

Machine::ProcessorQuery::ProcessorQuery(const Machine& machine)
    : Query(all(machine, &Machine::get_all_processors)) {}

Machine::MemoryQuery::MemoryQuery(const Machine& machine) : Query(all(machine, &Machine::get_all_memories)) {}

// The tightest of a few tries, in case the thread is preempted in one.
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
