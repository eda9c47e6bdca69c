// Entering and leaving regions.
#include "regions/thread_regions.h"

#include <debrief/profiling/detail/text.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "own_clock.h"

namespace debrief::detail {
namespace {

/// From this depth on, recursion through other regions stops making new paths.
constexpr std::size_t deep = 64;

PathSums* sums_of(BodyProbe* body) {
  if (body == nullptr || !body->collection().wants_measurement(PMID_OP_REGIONS)) return nullptr;
  if (!body->regions.sums) body->regions.sums = std::make_shared<PathSums>();
  return body->regions.sums.get();
}

constinit std::mutex faults_mutex;
constinit RegionFaults all_faults;

}  // namespace

RegionFaults all_region_faults() {
  const std::lock_guard lock(faults_mutex);
  return all_faults;
}

void ThreadRegions::count_fault(BodyProbe* body, std::uint64_t RegionFaults::*kind,
                                const std::function<std::string()>& warning) {
  if (PathSums* sums = sums_of(body)) ++(sums->faults.*kind);
  const std::scoped_lock lock(tree_.mutex, faults_mutex);
  ++(all_faults.*kind);
  constexpr std::uint64_t most_warnings = 3;
  if (++(tree_.faults.*kind) <= most_warnings && warning) warn(warning());
}

// A wrapped callable goes on from whatever is open around it.
PathNode& ThreadRegions::base_of(BodyProbe* body) {
  if (body != nullptr && body->regions.base != nullptr) return *body->regions.base;
  if (body == nullptr) return *(root_ != nullptr ? root_ : root_ = &tree_.root(RegionPlace::THREAD, {}));
  const auto around =
      std::find_if(calls_.rbegin(), calls_.rend(), [](const Call& call) { return call.is_measured; });
  body->regions.has_any = true;
  body->regions.base =
      around != calls_.rend() ? around->node : &tree_.root(RegionPlace::THREAD, body->task_name());
  return *body->regions.base;
}

[[gnu::always_inline]] inline void ThreadRegions::start(Call& call) {
  call.is_on_job_clock = RegionTrace::is_on() && is_clock_corrected.load(std::memory_order_relaxed);
  call.start = call.is_on_job_clock ? Clock::now() : quick_own_time();
}

void ThreadRegions::begin(const RegionName& region) {
  BodyProbe* const body = BodyProbe::current();
  PathNode* const around = !calls_.empty() && calls_.back().body == body ? calls_.back().node : nullptr;
  PathNode& parent = around != nullptr ? *around : base_of(body);
  Call& call = calls_.emplace_back();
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

void ThreadRegions::place_deep(Call& call, PathNode& parent) {
  const auto outer = std::ranges::find_if(calls_, [&](const Call& each) {
    return each.region == call.region && each.body == call.body && each.is_measured;
  });
  call.is_outermost = &*outer == &call;
  call.node = call.is_outermost ? tree_.child(parent, *call.region) : outer->node;
  call.is_measured = call.node != nullptr;
  if (call.is_measured) return;
  count_fault(call.body, &RegionFaults::dropped, [&] {
    return fmt::format("region {} is dropped: a thread has at most {} call paths, of at most {} regions",
                       in_quotes(call.region->text), limits::call_paths, limits::call_path_depth);
  });
}

void ThreadRegions::start_lap_of(Call& call, const RegionCounters& names) {
  call.lap = std::make_unique<Lap>(Lap{names, {}, 0});
  for (const auto& [event, name] : names) call.lap->counters.push_back({event});
  call.lap->context = start_lap(call.lap->counters);
}

void ThreadRegions::skip(const RegionName& region) {
  BodyProbe* const body = BodyProbe::current();
  if (body != nullptr) body->regions.has_any = true;
  PathNode* const around = !calls_.empty() && calls_.back().body == body ? calls_.back().node : nullptr;
  Call& call = calls_.emplace_back();
  call.region = &region;
  call.body = body;
  call.node = around;
}

[[gnu::always_inline]] inline void ThreadRegions::account(std::size_t position, Timestamp now) {
  const Call& call = calls_[position];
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

void ThreadRegions::publish(const Call& call, Duration length, const RegionTotals& totals) {
  if (PathSums* sums = sums_of(call.body)) sums->totals[call.node] += totals;
  if (!RegionTrace::is_on()) return;
  const bool is_off_base = !call.is_on_job_clock && is_clock_corrected.load(std::memory_order_relaxed);
  const Timestamp end = is_off_base ? Clock::now() : call.start + length.count();
  const std::lock_guard lock(tree_.mutex);
  RegionTrace::send({.kind = RegionEvent::SPAN,
                     .is_first = call.is_first,
                     .is_outermost = call.is_outermost,
                     .path = call.node,
                     .start = end - length.count(),
                     .end = end,
                     .child_time = call.child_time,
                     .child_calls = call.child_calls});
}

void ThreadRegions::end_lap(Call& call) {
  Lap& lap = *call.lap;
  stop_lap(lap.counters, lap.context);
  const Timestamp now = Clock::now();
  for (std::size_t i = 0; i < lap.counters.size(); ++i) {
    const PathNode* node = tree_.child(*call.node, *lap.names[i].second);
    if (node == nullptr) return count_fault(call.body, &RegionFaults::dropped, {});
    const std::optional<long long> count = lap.counters[i].last.get();
    const std::lock_guard lock(tree_.mutex);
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
    end_unended(open, "region " + in_quotes(region.text));
    return end_innermost(quick_own_time());
  }
  if (!region.is_enabled) return;
  count_fault(body, &RegionFaults::unmatched_ends, [&] {
    return fmt::format("region {} was ended, but is not open here", in_quotes(region.text));
  });
}

// An exception skips ends without any mistake, so that is counted but not reported.
void ThreadRegions::end_unended(std::size_t remaining, std::string_view enclosure) {
  while (calls_.size() > remaining) {
    const Call& call = calls_.back();
    std::function<std::string()> warning;
    if (!enclosure.empty() && std::uncaught_exceptions() == 0)
      warning = [&] {
        return fmt::format("region {} was still open at the end of {}", in_quotes(call.region->text),
                           enclosure);
      };
    if (call.is_measured) count_fault(call.body, &RegionFaults::unended, warning);
    end_innermost(quick_own_time());
  }
}

void ThreadRegions::end_all_of(BodyProbe& body) {
  const auto first = std::ranges::find(calls_, &body, &Call::body);
  if (first != calls_.end()) end_unended(static_cast<std::size_t>(first - calls_.begin()), "its task");
}

void ThreadRegions::retire() {
  for (Call& call : calls_) {
    call.lap.reset();  // The thread's counters may be gone.
    call.body = nullptr;
  }
  end_unended(0, {});
  root_ = nullptr;
}

void ThreadRegions::split() {
  const Timestamp now = quick_own_time();
  for (std::size_t position = calls_.size(); position-- != 0;) account(position, now);
  for (Call& call : calls_) {
    call.start = now;
    call.child_time = {};
    call.child_calls = 0;
    call.is_first = false;
    if (call.is_on_job_clock) start(call);
  }
}

void ThreadRegions::end_trace() {
  if (own_ != nullptr) own_->split();
  for_each([](PathTree& tree) {
    if (own_ != nullptr && &tree == &own_->tree_) return;
    const std::lock_guard lock(faults_mutex);
    all_faults.dropped += static_cast<std::uint64_t>(tree.open_calls());
  });
}

std::vector<ThreadRegions::Call> ThreadRegions::suspend() {
  if (calls_.empty()) return {};
  split();
  return std::exchange(calls_, {});
}

void ThreadRegions::resume(std::vector<Call> calls) {
  calls_ = std::move(calls);
  for (Call& call : calls_) start(call);
}

void ThreadRegions::sample(const RegionName& region, RegionEvent event) {
  BodyProbe* const body = BodyProbe::current();
  PathNode* node = std::isfinite(event.value) ? tree_.child(base_of(nullptr), region) : nullptr;
  if (node == nullptr) {
    return count_fault(body, &RegionFaults::dropped, [&] {
      return fmt::format(
          "a sample of {} is dropped: {}", in_quotes(region.text),
          std::isfinite(event.value) ? "the thread has too many call paths" : "it is not finite");
    });
  }
  if (PathSums* sums = sums_of(body)) sums->samples[region.text].add(event.value);
  const std::lock_guard lock(tree_.mutex);
  node->samples.add(event.value);
  if (!RegionTrace::is_on()) return;
  event.path = node;
  event.start = event.end = Clock::now();
  RegionTrace::send(event);
}

PathNode* ThreadRegions::log(BodyProbe* body, RegionPlace place, PathNode* parent, const RegionName& region,
                             RegionEvent event) {
  const Duration length = elapsed(event.start, event.end).value_or(Duration(-1));
  if (parent == nullptr) parent = &tree_.root(place, body != nullptr ? body->task_name() : "");
  PathNode* node = length >= Duration() ? tree_.child(*parent, region) : nullptr;
  if (node == nullptr) {
    count_fault(body, &RegionFaults::dropped, [&] {
      return fmt::format(
          "region {} is dropped: {}", in_quotes(region.text),
          length >= Duration() ? "the thread has too many call paths" : "it has no valid times");
    });
    return nullptr;
  }
  const RegionTotals totals{1, event.child_calls, length, std::max(length - event.child_time, Duration())};
  node->add(totals);
  if (PathSums* sums = sums_of(body)) sums->totals[node] += totals;
  event.path = node;
  const std::lock_guard lock(tree_.mutex);
  RegionTrace::send(event);
  return node;
}

void stack_skipped_region() { ThreadRegions::get().skip(*std::exchange(skipped_region, nullptr)); }

void begin_region(const RegionName& region) {
  if (skipped_region != nullptr) stack_skipped_region();
  ThreadRegions::get().begin(region);
}

void end_stacked_region(const RegionName& region) {
  if (skipped_region != nullptr) stack_skipped_region();
  ThreadRegions::get().end(region);
}

}  // namespace debrief::detail
