#include <debrief/profiling/cost_model.h>
#include <debrief/profiling/host/responses.h>
#include <debrief/profiling/host/text.h>
#include <debrief/profiling/mailbox.h>
#include <debrief/profiling/mutex.h>
#include <debrief/profiling/recording.h>

#include <algorithm>
#include <cmath>

#include "learning/chooser.h"
#include "learning/model_file.h"

namespace debrief {
namespace detail {
namespace {

/// A curve, and a place on it.
struct CurvePlace {
  CurvePlace(CurveKey<std::string_view> its_key, double size)
      : key(its_key), x(size > 0 ? CostCurve::x_of(size) : 0) {
    key.has_size = size > 0;
  }
  CurvePlace(Variant kind, double size)
      : CurvePlace(
            CurveKey<std::string_view>{
                kind.name, kind.processor != ProcessorKind::NONE ? kind.processor : ProcessorKind::CPU},
            size) {}

  CurveKey<std::string_view> key;
  double x;
};

Duration duration_from_log(double y) {
  return Duration(static_cast<Duration::rep>(std::min(std::exp(y) + 0.5, 9e18)));
}

}  // namespace

class CostModelCore final : public ResponseSink {
 public:
  using Key = CurveKey<std::string_view>;

  void deliver(const ProfilingRequest& /*request*/, ByteSpan response) override {
    add(hosting::view_own_response(response));
  }

  void add(const ProfilingResponse& response) {
    if_memory_allows([&] { learn_from(response); });
  }

  /// With no time, the operation failed or never ran.
  void add(const CurvePlace& place, std::optional<Duration> time, bool has_failed = false) {
    const MutexLock lock(mutex_);
    Contender* const contender = find_or_add(place.key);
    if (contender == nullptr) return;
    contender->end_trial(place.x, !has_failed);
    if (time)
      contender->curve.add(
          {place.x, std::log(static_cast<double>(std::max<Duration::rep>(time->count(), 1)))});
  }

  std::optional<CostEstimate> predict(const CurvePlace& place) const {
    const Entry* const entry = slots_[slot_of(place.key)].load(std::memory_order_acquire);
    // Another kind may have taken the slot since it was found empty.
    const auto estimate =
        entry != nullptr && entry->has(place.key) ? entry->contender.curve.estimate(place.x) : std::nullopt;
    if (!estimate) return std::nullopt;
    return CostEstimate{duration_from_log(estimate->y), estimate->uncertainty};
  }

  std::size_t choose(std::span<const Variant> variants, double size) {
    std::vector<Contender*> contenders;
    contenders.reserve(variants.size());
    const MutexLock lock(mutex_);
    for (const Variant variant : variants) contenders.push_back(find_or_add(CurvePlace(variant, size).key));
    if (std::ranges::count(contenders, nullptr) != 0) return 0;
    return choose_contender(contenders, CurvePlace(variants.front(), size).x, Clock::now());
  }

  std::vector<SavedCurve> curves() const {
    std::vector<SavedCurve> saved;
    const MutexLock lock(mutex_);
    saved.reserve(entries_.size());
    for (const Entry& entry : entries_)
      saved.push_back({entry.key, entry.contender.curve.noise(), entry.contender.curve.samples()});
    return saved;
  }

  void restore(const std::vector<SavedCurve>& curves) {
    const MutexLock lock(mutex_);
    for (const auto& [key, noise, samples] : curves) {
      if (Contender* contender = find_or_add({key.name, key.processor, key.has_size, key.source, key.target}))
        contender->curve.restore(samples, noise);
    }
  }

 private:
  struct Entry {
    explicit Entry(const Key& given)
        : key{std::string(given.name), given.processor, given.has_size, given.source, given.target} {}
    bool has(const Key& other) const {
      return key.name == other.name && key.processor == other.processor && key.has_size == other.has_size &&
             key.source == other.source && key.target == other.target;
    }

    const CurveKey<std::string> key;
    Contender contender;
  };

  /// The slot that has the key, or else the empty one that it would get. Half of them are always empty.
  std::size_t slot_of(const Key& key) const {
    constexpr std::uint64_t scatter = 0x9e3779b97f4a7c15;
    const std::uint64_t rest =
        key.source.id * scatter + key.target.id + static_cast<std::uint64_t>(key.processor);
    for (std::size_t slot = std::hash<std::string_view>()(key.name) + (rest * scatter >> 48U);; ++slot) {
      const Entry* const entry = slots_[slot % slots_.size()].load(std::memory_order_acquire);
      if (entry == nullptr || entry->has(key)) return slot % slots_.size();
    }
  }

  /// Null past the limit.
  Contender* find_or_add(const Key& key) DEBRIEF_REQUIRES(mutex_) {
    std::atomic<Entry*>& slot = slots_[slot_of(key)];
    if (slot.load() == nullptr && entries_.size() < CostModel::most_kinds) slot = &entries_.emplace_back(key);
    if (slot.load() != nullptr) return &slot.load()->contender;
    if (!std::exchange(has_warned_, true))
      hosting::warn(
          "a cost model is full, and learns no further kinds; give an operation's index as a tag, and not in "
          "its name");
    return nullptr;
  }

  void learn_from(const ProfilingResponse& response) {
    using namespace ProfilingMeasurements;
    const std::optional<OperationIdentity> identity = response.get<OperationIdentity>();
    const std::optional<OperationTimeline> timeline = response.get<OperationTimeline>();
    if (!identity || !timeline) return;
    const bool has_succeeded =
        timeline->is_valid() && response.get<OperationStatus>().value_or(OperationStatus()).succeeded();
    const std::optional<Duration> until_complete =
        has_succeeded ? elapsed(timeline->start_time, timeline->complete_time) : std::nullopt;
    if (const auto moved = response.get<OperationMemoryUsage>())
      return add({Key{.source = moved->source, .target = moved->target}, static_cast<double>(moved->size)},
                 until_complete);
    if (identity->kind != OperationKind::TASK) return;

    const ProcessorKind processor =
        response.get<OperationProcessorUsage>().value_or(OperationProcessorUsage()).proc.kind();
    std::optional<Duration> time = until_complete;
    if (time && processor != ProcessorKind::GPU)
      time = response.running_time().value_or(*timeline->run_time());
    // The time until completion would include that of the kernels that were ahead of it on the device.
    if (const auto device = response.get<OperationTimelineGPU>(); time && device && device->is_valid())
      time = std::max(*device->run_time(), response.running_time().value_or(Duration()));
    const double size = response.get<OperationTags>().value_or(OperationTags()).size.value_or(0);
    if (timeline->start_time != INVALID_TIMESTAMP)
      return add({Variant(identity->name, processor), size}, time, !has_succeeded);
    forget_trial(identity->name, size);
  }

  /// A task that never started has no processor, and says nothing about its variant.
  void forget_trial(std::string_view name, double size) {
    const MutexLock lock(mutex_);
    for (const ProcessorKind kind :
         {ProcessorKind::CPU, ProcessorKind::UTILITY, ProcessorKind::IO, ProcessorKind::GPU}) {
      const CurvePlace place(Variant(name, kind), size);
      if (Entry* entry = slots_[slot_of(place.key)]) entry->contender.forget_trial(place.x);
    }
  }

  /// Filled under the lock, and never emptied.
  std::array<std::atomic<Entry*>, 2 * CostModel::most_kinds> slots_{};
  mutable Mutex mutex_;
  std::deque<Entry> entries_ DEBRIEF_GUARDED_BY(mutex_);
  bool has_warned_ DEBRIEF_GUARDED_BY(mutex_) = false;
};

}  // namespace detail

Duration CostEstimate::low() const {
  return detail::duration_from_log(std::log(static_cast<double>(duration.count())) - 2 * uncertainty);
}
Duration CostEstimate::high() const {
  return detail::duration_from_log(std::log(static_cast<double>(duration.count())) + 2 * uncertainty);
}

CostModel::CostModel() : core_(std::make_shared<detail::CostModelCore>()) {}
CostModel::~CostModel() = default;

ProfilingRequest CostModel::request() {
  using namespace ProfilingMeasurements;
  return Mailbox::request()
      .add_measurement<OperationIdentity, OperationStatus, OperationTimeline, OperationEventWaits,
                       OperationTags>()
      .add_measurement<OperationProcessorUsage, OperationMemoryUsage, OperationTimelineGPU>();
}

ProfilingRequestSet CostModel::requests() {
  ProfilingRequestSet set;
  set.add_request(request());
  return set;
}

CostModel::operator SinkRef() const { return core_; }

void CostModel::add(const ProfilingResponse& response) { core_->add(response); }

void CostModel::add(Variant kind, double size, Duration time) {
  if (time < Duration()) throw UsageError("a cost model cannot learn a negative time");
  detail::if_memory_allows([&] { core_->add({kind, size}, time); });
}

std::optional<CostEstimate> CostModel::predict(Variant kind, double size) const {
  return core_->predict({kind, size});
}

std::optional<CostEstimate> CostModel::predict_transfer(MemoryId source, MemoryId target,
                                                        std::size_t bytes) const {
  return core_->predict(
      {detail::CostModelCore::Key{.source = source, .target = target}, static_cast<double>(bytes)});
}

std::size_t CostModel::choose(std::span<const Variant> variants, double size) {
  if (variants.empty()) throw UsageError("there is no variant to choose");
  std::size_t chosen = 0;
  detail::if_memory_allows([&] { chosen = core_->choose(variants, size); });
  return chosen;
}

void CostModel::save(const std::string& path) const { detail::write_model(path, core_->curves()); }

void CostModel::load(const std::string& path) { core_->restore(detail::read_model(path)); }

void CostModel::add_recording(const std::string& path) {
  RecordingReader(path).read([this](const ProfilingResponse& response) { add(response); });
}

}  // namespace debrief
