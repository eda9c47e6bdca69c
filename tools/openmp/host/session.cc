#include "host/session.h"

#include <fmt/format.h>
#include <pthread.h>

#include "host/callers.h"
#include "observer.h"

namespace debrief::openmp {
namespace {

using std::chrono::steady_clock;

constinit hosting::Mutex session_mutex;
constinit std::atomic<Session*> own_session{nullptr};
constinit std::atomic<steady_clock::time_point> start_of_process{};  // Zero if it is not known.

[[maybe_unused]] const int session_fork_handler = pthread_atfork(nullptr, nullptr, [] {
  std::construct_at(&session_mutex);  // Another thread may have held it.
  own_session = nullptr;
  start_of_process = steady_clock::now();
});

Duration age_of_process() {
  const steady_clock::time_point start = start_of_process;
  return start != steady_clock::time_point() ? steady_clock::now() - start : Duration();
}

/// Null unless a launcher has started the process as one of several.
const char* rank_of_process() {
  constexpr std::array<std::pair<const char*, const char*>, 3> variables{
      {{"OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK"},
       {"PMI_SIZE", "PMI_RANK"},
       {"SLURM_STEP_NUM_TASKS", "SLURM_PROCID"}}};
  for (const auto& [size, rank] : variables) {
    if (const char* ranks = std::getenv(size))
      return std::string_view(ranks) != "1" ? std::getenv(rank) : nullptr;
  }
  return nullptr;
}

}  // namespace

Session::Session() : host(hosting::HostDescription{.age = age_of_process()}) {
  const char* const rank = rank_of_process();
  if (rank == nullptr) return;
  lane_prefix_ = fmt::format("rank {} ", rank);
  lose_dependencies("the dependencies between the ranks are not known, and a wait in MPI counts as running");
}

Session* Session::find() { return own_session.load(std::memory_order_acquire); }

Session& Session::get() {
  if (Session* session = find()) return *session;
  const KeptErrno kept;
  const hosting::MutexLock lock(session_mutex);
  if (own_session == nullptr) own_session = new Session;
  return *own_session;
}

void Session::set_start_of_process(std::int64_t time) {
  steady_clock::time_point unknown;
  start_of_process.compare_exchange_strong(unknown, steady_clock::time_point(Duration(time)));
}

// A constructor runs only after a module has come, so the stack is walked only then.
bool Session::admits_region() {
  const LoaderCounts counts = loader_counts();
  sites.note_unloads(counts.unloads);
  if (loads_outside_loader_.load(std::memory_order_relaxed) == counts.loads) return true;
  if (is_inside_loader()) {
    host.add_note("a parallel region in the constructor of a library that came by dlopen is not recorded");
    return false;
  }
  loads_outside_loader_ = counts.loads;
  return true;
}

void Session::lose_dependencies(std::string_view sentence) {
  host.add_note(sentence);
  if (!has_lost_dependencies_.exchange(true))
    host.link({.kind = EventLink::MERGE, .event = {take_ids(1)}, .after = UNKNOWN_EVENT});
}

ProcessorId Session::take_lane() {
  const hosting::MutexLock lock(mutex_);
  if (!free_lanes_.empty()) return free_lanes_.extract(free_lanes_.begin()).value();
  const ProcessorId lane = host.add_lane(fmt::format("{}omp {}", lane_prefix_, lanes_));
  ++lanes_;
  return lane;
}

void Session::give_back(ProcessorId lane) {
  const hosting::MutexLock lock(mutex_);
  try {
    free_lanes_.insert(lane);
  } catch (const std::bad_alloc&) {  // The next thread gets a new one.
  }
}

void Session::count(std::uint64_t Ledger::*entry, std::uint64_t requests) {
  std::atomic_ref(ledger_.*entry) += requests;
  host.count(entry, requests);
}

// A request is counted before its fate is, so reading it last keeps the outstanding ones from going negative.
Ledger Session::ledger() {
  Ledger copy;
  for (const auto entry : {&Ledger::delivered, &Ledger::suppressed, &Ledger::dropped, &Ledger::requested})
    copy.*entry = std::atomic_ref(ledger_.*entry);
  return copy;
}

}  // namespace debrief::openmp
