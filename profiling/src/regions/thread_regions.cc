// Entering and leaving regions.
#include "regions/thread_regions.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "internal_names.h"
#include "own_clock.h"

namespace debrief::detail {

constinit thread_local const RegionName* skipped_region = nullptr;
constinit thread_local std::uint32_t unstacked_calls = 0;

namespace {

/// From this depth on, recursion through other regions stops making new paths.
constexpr std::size_t deep = 64;

/// Calls `add(PathSums&)` if a request wants the body's regions.
template <class Add>
void add_to_sums(BodyProbe* body, Add add) {
  if (body == nullptr || !body->collection().wants_measurement(PMID_OP_REGIONS)) return;
  const bool is_added = if_memory_allows([&] {
    if (!body->regions.sums) body->regions.sums = std::make_shared<PathSums>();
    add(*body->regions.sums);
  });
  if (!is_added) ++body->regions.faults.dropped;
}

}  // namespace

void ThreadRegions::count_fault(BodyProbe* body, std::uint64_t RegionFaults::*kind,
                                const std::function<std::string()>& warning) {
  if (body != nullptr) ++(body->regions.faults.*kind);
  RegionTrace::count_faults(kind);
  const MutexLock lock(tree_.mutex);
  constexpr std::uint64_t most_warnings = 3;
  if (++(tree_.faults.*kind) <= most_warnings && warning) if_memory_allows([&] { warn(warning()); });
}

void ThreadRegions::count_dropped(BodyProbe* body) {
  if (own_ != nullptr) return own_->count_fault(body, &RegionFaults::dropped, {});
  if (body != nullptr) ++body->regions.faults.dropped;
  RegionTrace::count_faults(&RegionFaults::dropped);
}

std::function<std::string()> ThreadRegions::lack_of_path(const PathNode& parent,
                                                         const RegionName& region) const {
  if (!tree_.is_full_at(parent)) return {};
  return [&region] {
    return fmt::format("region {} is dropped: a thread has at most {} call paths, of at most {} regions",
                       in_quotes(region.text), limits::call_paths, limits::call_path_depth);
  };
}

// A wrapped callable goes on from whatever is open around it.
PathNode& ThreadRegions::base_of(BodyProbe* body) {
  if (body != nullptr && body->regions.base != nullptr) return *body->regions.base;
  if (body == nullptr) return *(root_ != nullptr ? root_ : root_ = &tree_.root(RegionPlace::THREAD, {}));
  const auto around =
      std::find_if(calls_.rbegin(), calls_.rend(), [](const OpenCall& call) { return call.is_measured; });
  body->regions.has_any = true;
  body->regions.base =
      around != calls_.rend() ? around->node : &tree_.root(RegionPlace::THREAD, body->task_name());
  return *body->regions.base;
}

[[gnu::always_inline]] inline void ThreadRegions::start(OpenCall& call) {
  call.is_on_job_clock = RegionTrace::is_on() && is_clock_corrected.load(std::memory_order_relaxed);
  call.start = call.is_on_job_clock ? Clock::now() : quick_own_time();
}

void ThreadRegions::begin(const RegionName& region) {
  BodyProbe* const body = BodyProbe::current();
  PathNode* const around = !calls_.empty() && calls_.back().body == body ? calls_.back().node : nullptr;
  PathNode& parent = around != nullptr ? *around : base_of(body);
  OpenCall& call = calls_.emplace_back();
  call.region = &region;
  call.body = body;
  call.is_measured = true;
  call.is_outermost = around == nullptr || around->region != &region;
  call.node = !call.is_outermost ? around : calls_.size() <= deep ? tree_.child(parent, region) : nullptr;
  if (call.node == nullptr) {
    place_deep(call, parent);
    if (!call.is_measured) call.node = around;
  }
  if (!call.is_measured) return;
  tree_.count_open(1);
  if (const RegionCounters* names = RegionTrace::counters(); names != nullptr && call.is_outermost)
    start_lap_of(call, *names);
  start(call);
}

void ThreadRegions::place_deep(OpenCall& call, PathNode& parent) {
  const auto outer = std::ranges::find_if(calls_, [&](const OpenCall& each) {
    return each.region == call.region && each.body == call.body && each.is_measured;
  });
  call.is_outermost = &*outer == &call;
  call.node = call.is_outermost ? tree_.child(parent, *call.region) : outer->node;
  call.is_measured = call.node != nullptr;
  if (!call.is_measured) count_fault(call.body, &RegionFaults::dropped, lack_of_path(parent, *call.region));
}

void ThreadRegions::start_lap_of(OpenCall& call, const RegionCounters& names) {
  const bool has_lap = if_memory_allows([&] {
    call.lap = std::make_unique<RegionLap>(RegionLap{names, std::vector<Counter>(names.size()), 0});
  });
  if (!has_lap) return RegionTrace::count_faults(&RegionFaults::dropped);
  for (std::size_t i = 0; i < names.size(); ++i) call.lap->counters[i].event = names[i].first;
  call.lap->context = start_lap(call.lap->counters);
}

void ThreadRegions::skip(const RegionName& region) {
  BodyProbe* const body = BodyProbe::current();
  if (body != nullptr) body->regions.has_any = true;
  PathNode* const around = !calls_.empty() && calls_.back().body == body ? calls_.back().node : nullptr;
  OpenCall& call = calls_.emplace_back();
  call.region = &region;
  call.body = body;
  call.node = around;
}

[[gnu::always_inline]] inline void ThreadRegions::account(std::size_t position, Timestamp now) {
  const OpenCall& call = calls_[position];
  RegionTotals totals{.calls = call.child_calls};  // One that is not measured passes its children on.
  Duration length = call.child_time;
  if (call.is_measured) {
    length = std::max(Duration((call.is_on_job_clock ? Clock::now() : now) - call.start), call.child_time);
    totals = {call.is_first ? 1U : 0U, call.child_calls, call.is_outermost ? length : Duration(),
              length - call.child_time};
    call.node->add(totals);
    if (RegionTrace::is_on() ||
        (call.body != nullptr && call.body->collection().wants_measurement(PMID_OP_REGIONS)))
      publish(call, length, RegionTotals(totals));
  }
  if (position == 0) return;
  calls_[position - 1].child_time += length;
  calls_[position - 1].child_calls += totals.calls;
}

void ThreadRegions::publish(const OpenCall& call, Duration length, const RegionTotals& totals) {
  add_to_sums(call.body, [&](PathSums& sums) { sums.totals[call.node] += totals; });
  if (!RegionTrace::is_on()) return;
  const bool is_off_base = !call.is_on_job_clock && is_clock_corrected.load(std::memory_order_relaxed);
  const Timestamp end = is_off_base ? Clock::now() : call.start + length.count();
  const MutexLock lock(tree_.mutex);
  RegionTrace::send({.kind = RegionEvent::SPAN,
                     .is_first = call.is_first,
                     .is_outermost = call.is_outermost,
                     .path = call.node,
                     .start = end - length.count(),
                     .end = end,
                     .child_time = call.child_time,
                     .child_calls = call.child_calls});
}

void ThreadRegions::end_lap(OpenCall& call) {
  RegionLap& lap = *call.lap;
  stop_lap(lap.counters, lap.context);
  const Timestamp now = Clock::now();
  for (std::size_t i = 0; i < lap.counters.size(); ++i) {
    const PathNode* node = tree_.child(*call.node, *lap.names[i].second);
    if (node == nullptr) return count_fault(call.body, &RegionFaults::dropped, {});
    const std::optional<long long> count = lap.counters[i].last.get();
    const MutexLock lock(tree_.mutex);
    RegionTrace::send({.kind = RegionEvent::COUNT,
                       .path = node,
                       .start = now,
                       .end = now,
                       .value = count ? static_cast<double>(*count) : std::nan("")});
  }
}

[[gnu::always_inline]] inline void ThreadRegions::end_innermost(Timestamp now) {
  if (calls_.back().lap) end_lap(calls_.back());
  account(calls_.size() - 1, now);
  if (calls_.back().is_measured) tree_.count_open(-1);
  calls_.pop_back();
}

void ThreadRegions::end(const RegionName& region) {
  if (calls_.empty() || calls_.back().region != &region || calls_.back().body != BodyProbe::current())
    return end_out_of_turn(region);
  end_innermost(calls_.back().is_measured ? quick_own_time() : 0);
}

void ThreadRegions::end_out_of_turn(const RegionName& region) {
  BodyProbe* const body = BodyProbe::current();
  for (std::size_t open = calls_.size(); open != 0 && calls_[open - 1].body == body; --open) {
    if (calls_[open - 1].region != &region) continue;
    end_unended(open, [&region] { return "region " + in_quotes(region.text); });
    return end_innermost(quick_own_time());
  }
  if (!region.is_enabled) return;
  count_fault(body, &RegionFaults::unmatched_ends, [&] {
    return fmt::format("region {} was ended, but is not open here", in_quotes(region.text));
  });
}

// An exception skips ends without any mistake, so that is counted but not reported.
void ThreadRegions::end_unended(std::size_t remaining, const std::function<std::string()>& enclosure) {
  while (calls_.size() > remaining) {
    const OpenCall& call = calls_.back();
    std::function<std::string()> warning;
    if (enclosure && std::uncaught_exceptions() == 0)
      warning = [&] {
        return fmt::format("region {} was still open at the end of {}", in_quotes(call.region->text),
                           enclosure());
      };
    if (call.is_measured) count_fault(call.body, &RegionFaults::unended, warning);
    end_innermost(quick_own_time());
  }
}

void ThreadRegions::end_all_of(BodyProbe& body) {
  const auto first = std::ranges::find(calls_, &body, &OpenCall::body);
  if (first != calls_.end())
    end_unended(static_cast<std::size_t>(first - calls_.begin()), [] { return "its task"; });
}

void ThreadRegions::retire() {
  for (OpenCall& call : calls_) {
    call.lap.reset();  // The thread's counters may be gone.
    call.body = nullptr;
  }
  end_unended(0, {});
  root_ = nullptr;
}

void ThreadRegions::split() {
  const Timestamp now = quick_own_time();
  for (std::size_t position = calls_.size(); position-- != 0;) account(position, now);
  for (OpenCall& call : calls_) {
    call.start = now;
    call.child_time = {};
    call.child_calls = 0;
    call.is_first = false;
    if (call.is_on_job_clock) start(call);
  }
}

std::uint64_t ThreadRegions::split_own_and_count_others() {
  if (own_ != nullptr) own_->split();
  std::uint64_t calls = 0;
  for_each([&calls](PathTree& tree) {
    if (own_ == nullptr || &tree != &own_->tree_) calls += static_cast<std::uint64_t>(tree.open_calls());
  });
  return calls;
}

std::vector<OpenCall> ThreadRegions::suspend() {
  if (calls_.empty()) return {};
  split();
  return std::exchange(calls_, {});
}

std::vector<OpenCall> ThreadRegions::suspend(const BodyProbe& body) {
  const auto first = std::ranges::find(calls_, &body, &OpenCall::body);
  if (first == calls_.end()) return {};
  std::vector<OpenCall> own(static_cast<std::size_t>(calls_.end() - first));
  split();
  std::move(first, calls_.end(), own.begin());
  calls_.erase(first, calls_.end());
  return own;
}

void ThreadRegions::resume(std::vector<OpenCall> calls) {
  for (OpenCall& call : calls) {
    if (call.body != nullptr) call.body->regions.has_any = true;
    start(call);
  }
  if (calls_.empty()) {
    calls_ = std::move(calls);
  } else {
    std::ranges::move(calls, std::back_inserter(calls_));  // They came from there, so there is room.
  }
}

void ThreadRegions::sample(const RegionName& region, RegionEvent event, bool is_from_host) {
  BodyProbe* const body = BodyProbe::current();
  if (!std::isfinite(event.value)) {
    return count_fault(body, &RegionFaults::dropped, [&] {
      return fmt::format("a sample of {} is dropped: it is not finite", in_quotes(region.text));
    });
  }
  PathNode& root = base_of(nullptr);
  PathNode* node = tree_.child(root, region);
  if (node == nullptr) return count_fault(body, &RegionFaults::dropped, lack_of_path(root, region));
  add_to_sums(body, [&](PathSums& sums) { sums.samples[region.text].add(event.value); });
  const MutexLock lock(tree_.mutex);
  node->samples.add(event.value);
  if (!RegionTrace::is_on()) return;
  event.path = node;
  event.start = event.end = Clock::now();
  RegionTrace::send(event, is_from_host);
}

PathNode* ThreadRegions::log(BodyProbe* body, RegionPlace place, PathNode* parent, const RegionName& region,
                             RegionEvent event) {
  const Duration length = elapsed(event.start, event.end).value_or(Duration(-1));
  if (length < Duration()) {
    count_fault(body, &RegionFaults::dropped, [&] {
      return fmt::format("region {} is dropped: it has no valid times", in_quotes(region.text));
    });
    return nullptr;
  }
  if (parent == nullptr) parent = &tree_.root(place, body != nullptr ? body->task_name() : "");
  PathNode* node = tree_.child(*parent, region);
  if (node == nullptr) {
    count_fault(body, &RegionFaults::dropped, lack_of_path(*parent, region));
    return nullptr;
  }
  const RegionTotals totals{1, event.child_calls, length, std::max(length - event.child_time, Duration())};
  node->add(totals);
  add_to_sums(body, [&](PathSums& sums) { sums.totals[node] += totals; });
  event.path = node;
  const MutexLock lock(tree_.mutex);
  RegionTrace::send(event);
  return node;
}

void stack_skipped_region() {
  const RegionName& region = *std::exchange(skipped_region, nullptr);
  if (unstacked_calls != 0 || !if_memory_allows([&] { ThreadRegions::get().skip(region); }))
    ++unstacked_calls;
}

void begin_region(const RegionName& region) {
  if (skipped_region != nullptr) stack_skipped_region();
  if (unstacked_calls == 0 && if_memory_allows([&] { ThreadRegions::get().begin(region); })) return;
  ++unstacked_calls;
  ThreadRegions::count_dropped(BodyProbe::current());
}

void end_stacked_region(const RegionName& region) {
  if (skipped_region != nullptr) stack_skipped_region();
  if (unstacked_calls != 0) {
    --unstacked_calls;
  } else {
    if_memory_allows([&] { ThreadRegions::get().end(region); });
  }
}

}  // namespace debrief::detail
