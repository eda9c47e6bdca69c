// The list of threads that have used regions, and the calls that are not on the fast path.
#include "regions/thread_regions.h"

namespace debrief {
namespace detail {
namespace {

struct Threads {
  /// Never destroyed, since threads may use regions while the process exits.
  static Threads& get() {
    static Threads& threads = *new Threads;
    return threads;
  }

  std::mutex mutex;
  std::deque<ThreadRegions> all;
  std::deque<ThreadRegions*> retired;
};

constinit thread_local ProcessorId own_processor;

}  // namespace

ThreadRegions& ThreadRegions::adopt() {
  struct Retirement {
    ~Retirement() {  // NOLINT(bugprone-exception-escape): only for want of memory.
      own_->retire();
      const std::lock_guard lock(Threads::get().mutex);
      Threads::get().retired.push_back(std::exchange(own_, nullptr));
    }
  };
  Threads& threads = Threads::get();
  const std::lock_guard lock(threads.mutex);
  if (threads.all.size() < limits::profiled_threads || threads.retired.empty()) {
    own_ = &threads.all.emplace_back(static_cast<std::uint32_t>(threads.all.size()));
  } else {
    own_ = threads.retired.front();
    threads.retired.pop_front();
  }
  static thread_local const Retirement retirement;
  const std::lock_guard tree_lock(own_->tree_.mutex);
  own_->tree_.processor = own_processor;
  return *own_;
}

void ThreadRegions::for_each(const std::function<void(PathTree&)>& visit) {
  const std::lock_guard lock(Threads::get().mutex);
  for (ThreadRegions& thread : Threads::get().all) visit(thread.tree_);
}

void set_own_processor(ProcessorId processor) { own_processor = processor; }

void mark_region(const RegionName& region) {
  ThreadRegions::get().sample(region, {.kind = RegionEvent::MARK, .value = 1});
}

void sample_region(const RegionName& region, double value) {
  ThreadRegions::get().sample(region, {.kind = RegionEvent::SAMPLE, .value = value});
}

void log_region(const RegionName& region, Timestamp start, Timestamp end) {
  ThreadRegions::get().log(BodyProbe::current(), RegionPlace::LOGGED, nullptr, region,
                           {.start = start, .end = end});
}

void trace_message(MessageKind kind, int tag, int peer, std::size_t bytes) {
  static const std::array regions{&find_region("bytes sent", "message"),
                                  &find_region("bytes received", "message"),
                                  &find_region("bytes sent by the runtime", "message"),
                                  &find_region("bytes received by the runtime", "message")};
  const RegionName& region = *regions.at(static_cast<std::size_t>(kind));
  if (!region.is_enabled.load(std::memory_order_relaxed)) return;
  const bool is_send = kind == MessageKind::SEND || kind == MessageKind::RUNTIME_SEND;
  ThreadRegions::get().sample(region, {.kind = is_send ? RegionEvent::SEND : RegionEvent::RECEIVE,
                                       .value = static_cast<double>(bytes),
                                       .peer = peer,
                                       .tag = tag});
}

void log_gpu_calls(BodyProbe& body, std::span<const GpuCall> calls) {
  std::vector<RegionEvent> events(calls.size());
  for (std::size_t i = 0; i < calls.size(); ++i) {
    events[i].start = calls[i].start;
    events[i].end = calls[i].end;
    if (const std::optional<std::size_t> parent = calls[i].parent) {
      ++events[*parent].child_calls;
      events[*parent].child_time += elapsed(calls[i].start, calls[i].end).value_or(Duration());
    }
  }
  std::vector<PathNode*> nodes;
  nodes.reserve(calls.size());
  for (const GpuCall& call : calls) {
    RegionEvent event = events[nodes.size()];
    PathNode* parent = call.parent ? nodes[*call.parent] : nullptr;
    if (call.parent && parent == nullptr) event.start = INVALID_TIMESTAMP;  // It is dropped with its parent.
    nodes.push_back(ThreadRegions::get().log(&body, RegionPlace::GPU, parent, *call.region, event));
  }
}

void end_regions_of(BodyProbe& body) { ThreadRegions::get().end_all_of(body); }

RegionProfile profile_of(const BodyRegions& body) {
  return body.sums ? body.sums->profile(body.base) : RegionProfile();
}

struct SuspendedRegions::State {
  std::vector<ThreadRegions::Call> calls;
};

SuspendedRegions::SuspendedRegions() {
  if (skipped_region != nullptr) stack_skipped_region();
  if (ThreadRegions::find() == nullptr) return;
  if (std::vector<ThreadRegions::Call> calls = ThreadRegions::get().suspend(); !calls.empty())
    state_ = std::make_unique<State>(State{std::move(calls)});
}

SuspendedRegions::~SuspendedRegions() {
  if (state_) ThreadRegions::get().resume(std::move(state_->calls));
}

}  // namespace detail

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
