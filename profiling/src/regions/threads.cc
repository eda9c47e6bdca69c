// The list of threads that have used regions, and the calls that are not on the fast path.
#include <debrief/profiling/host/device_regions.h>
#include <debrief/profiling/host/threads.h>

#include <list>

#include "host/implicit_recording.h"
#include "process_state.h"
#include "recording/forks.h"
#include "regions/names.h"
#include "regions/thread_regions.h"

namespace debrief {
namespace detail {
namespace {

struct RegionThreads {
  std::vector<std::unique_ptr<ThreadRegions>> all DEBRIEF_GUARDED_BY(process_locks.region_threads);
  std::list<ThreadRegions*> retired DEBRIEF_GUARDED_BY(process_locks.region_threads);
};

[[maybe_unused]] const int regions_fork_handler = pthread_atfork(nullptr, nullptr, [] {
  RegionTrace::stop_all();
  ThreadRegions::keep_only_own();
});

void sample_or_drop(const RegionName& region, const RegionEvent& event, bool is_from_host = false) {
  if (!if_memory_allows([&] { ThreadRegions::get().sample(region, event, is_from_host); }))
    ThreadRegions::count_dropped(BodyProbe::current());
}

/// Returns the call's path, or null if it was dropped.
PathNode* log_or_drop(BodyProbe* body, RegionPlace place, PathNode* parent, const RegionName& region,
                      const RegionEvent& event) {
  PathNode* node = nullptr;
  if (!if_memory_allows([&] { node = ThreadRegions::get().log(body, place, parent, region, event); }))
    ThreadRegions::count_dropped(body);
  return node;
}

const RegionName& region_of(MessageKind kind) {
  static constexpr std::array names{"bytes sent", "bytes received", "bytes sent by the runtime",
                                    "bytes received by the runtime"};
  static constinit std::array<std::atomic<const RegionName*>, names.size()> regions{};
  const auto place = static_cast<std::size_t>(kind);
  if (const RegionName* known = regions.at(place).load(std::memory_order_acquire)) return *known;
  const RegionName& region = find_region(names.at(place), "message");
  if (&region != &dropped_region) regions.at(place) = &region;
  return region;
}

}  // namespace

ThreadRegions& ThreadRegions::adopt() {
  struct Retirement {
    ~Retirement() {  // NOLINT(bugprone-exception-escape): what could run out of memory is guarded.
      ThreadRegions* const ended = own_;
      if (ended == nullptr) return;
      ended->retire();
      own_ = nullptr;
      const MutexLock lock(process_locks.region_threads);
      if_memory_allows([ended] {
        process_locks.region_threads.assume_held();
        process_singleton<RegionThreads>().retired.push_back(ended);
      });
    }
  };
  ImplicitRecording::attach_to_regions();
  check_room_for_thread_destructor();
  static thread_local const Retirement retirement;
  {
    const MutexLock lock(process_locks.region_threads);
    auto& [all, retired] = process_singleton<RegionThreads>();
    if (all.size() < limits::profiled_threads || retired.empty()) {
      own_ = all.emplace_back(std::make_unique<ThreadRegions>(static_cast<std::uint32_t>(all.size()))).get();
    } else {
      own_ = retired.front();
      retired.pop_front();
    }
  }
  const MutexLock tree_lock(own_->tree_.mutex);
  own_->tree_.processor = bound_lane_;
  return *own_;
}

// A tree's lock is held while a recorder writes, so the list's is not held meanwhile, or a fork would wait.
void ThreadRegions::for_each(const std::function<void(PathTree&)>& visit) {
  const auto thread_at = [](std::size_t position) {
    const MutexLock lock(process_locks.region_threads);
    const auto& all = process_singleton<RegionThreads>().all;
    return position < all.size() ? all[position].get() : nullptr;
  };
  for (std::size_t position = 0;; ++position) {
    ThreadRegions* thread = thread_at(position);
    if (thread == nullptr) return;
    if (!thread->is_lost_in_fork_) visit(thread->tree_);
  }
}

// It takes no lock, as a forked child has only this thread.
DEBRIEF_UNCHECKED_LOCKING void ThreadRegions::keep_only_own() {
  auto& [all, retired] = process_singleton<RegionThreads>();
  retired.clear();
  for (const auto& thread : all) thread->is_lost_in_fork_ = thread.get() != own_;
  if (own_ != nullptr)
    std::construct_at(&own_->tree_.mutex);  // Another thread may have been reading the tree.
}

void ThreadRegions::bind_to_lane(ProcessorId lane) {
  bound_lane_ = lane;
  if (own_ == nullptr) return;
  own_->root_ = nullptr;
  const MutexLock lock(own_->tree_.mutex);
  own_->tree_.processor = lane;
}

void mark_region(const RegionName& region) {
  sample_or_drop(region, {.kind = RegionEvent::MARK, .value = 1});
}

void sample_region(const RegionName& region, double value) {
  sample_or_drop(region, {.kind = RegionEvent::SAMPLE, .value = value});
}

void log_region(const RegionName& region, Timestamp start, Timestamp end) {
  log_or_drop(BodyProbe::current(), RegionPlace::LOGGED, nullptr, region, {.start = start, .end = end});
}

void trace_message(MessageKind kind, int tag, int peer, std::size_t bytes) {
  const RegionName& region = region_of(kind);
  if (!region.is_enabled.load(std::memory_order_relaxed)) return;
  const bool is_send = kind == MessageKind::SEND || kind == MessageKind::RUNTIME_SEND;
  sample_or_drop(region,
                 {.kind = is_send ? RegionEvent::SEND : RegionEvent::RECEIVE,
                  .value = static_cast<double>(bytes),
                  .peer = peer,
                  .tag = tag},
                 kind == MessageKind::RUNTIME_SEND || kind == MessageKind::RUNTIME_RECEIVE);
}

void end_regions_of(BodyProbe& body) {
  if (ThreadRegions* thread = ThreadRegions::find()) thread->end_all_of(body);
}

RegionProfile profile_of(const BodyRegions& body) {
  return body.sums ? body.sums->profile(body.base, body.faults) : RegionProfile{.faults = body.faults};
}

}  // namespace detail

namespace hosting {

void bind_thread_to_lane(ProcessorId lane) { ThreadRegions::bind_to_lane(lane); }

void trace_host_send(int tag, int peer, std::size_t bytes) {
  trace_message(MessageKind::RUNTIME_SEND, tag, peer, bytes);
}

void trace_host_receive(int tag, int peer, std::size_t bytes) {
  trace_message(MessageKind::RUNTIME_RECEIVE, tag, peer, bytes);
}

void log_device_regions(BodyProbe& body, std::span<const DeviceRegionCall> calls) {
  std::vector<RegionEvent> events;
  std::vector<PathNode*> nodes;
  const bool has_room = if_memory_allows([&] {
    events.resize(calls.size());
    nodes.reserve(calls.size());
  });
  if (!has_room) {
    for (std::size_t i = 0; i < calls.size(); ++i) ThreadRegions::count_dropped(&body);
    return;
  }
  for (std::size_t i = 0; i < calls.size(); ++i) {
    events[i].start = calls[i].start;
    events[i].end = calls[i].end;
    if (const std::optional<std::size_t> parent = calls[i].parent) {
      ++events[*parent].child_calls;
      events[*parent].child_time += elapsed(calls[i].start, calls[i].end).value_or(Duration());
    }
  }
  for (const DeviceRegionCall& call : calls) {
    RegionEvent event = events[nodes.size()];
    PathNode* parent = call.parent ? nodes[*call.parent] : nullptr;
    if (call.parent && parent == nullptr) event.start = INVALID_TIMESTAMP;  // It is dropped with its parent.
    nodes.push_back(log_or_drop(&body, RegionPlace::GPU, parent, *call.region, event));
  }
}

SuspendedRegions::SuspendedRegions() {
  if (skipped_region != nullptr) stack_skipped_region();
  unstacked_ = std::exchange(unstacked_calls, 0);
  if (ThreadRegions* thread = ThreadRegions::find()) calls_ = thread->suspend();
}

SuspendedRegions::SuspendedRegions(const BodyProbe& body) {
  if (skipped_region != nullptr) stack_skipped_region();
  unstacked_ = std::exchange(unstacked_calls, 0);
  if (body.regions.has_any) if_memory_allows([&] { calls_ = ThreadRegions::get().suspend(body); });
}

bool SuspendedRegions::empty() const { return calls_.empty(); }

SuspendedRegions::~SuspendedRegions() {
  unstacked_calls = unstacked_;
  if (!calls_.empty()) ThreadRegions::find()->resume(std::move(calls_));
}

}  // namespace hosting

std::vector<ThreadProfile> thread_profiles() {
  if (auto* own = detail::ThreadRegions::find()) own->split();
  std::vector<ThreadProfile> profiles;
  detail::ThreadRegions::for_each([&](detail::PathTree& tree) {
    if (ThreadProfile profile = tree.profile(); profile != RegionProfile())
      profiles.push_back(std::move(profile));
  });
  return profiles;
}

void reset_thread_profiles() {
  if (auto* own = detail::ThreadRegions::find()) own->split();
  detail::ThreadRegions::for_each([](detail::PathTree& tree) { tree.reset(); });
}

}  // namespace debrief
