/// @file
/// Learning how long operations take, and choosing among variants. docs/cost-model.md has the guide.
///
///     CostModel model;
///     runtime.feed(model);
///     const std::size_t which = model.choose({"merge sort", "radix sort"}, n);
///     runtime.cpus().spawn(names[which], bodies[which], {.size = n});
///     if (auto estimate = model.predict("radix sort", 2 * n)) use(estimate->duration);
#pragma once

#include <debrief/profiling/profiled.h>
#include <debrief/profiling/response.h>

namespace debrief::detail {
class CostModelCore;
}

#pragma GCC visibility push(default)

namespace debrief {

struct CostEstimate {
  /// About 19 in 20 operations take between these two, apart from outliers.
  Duration low() const;
  Duration high() const;

  Duration duration{};  ///< The median.
  /// The standard deviation of a duration's logarithm, so 0.1 is about 10%. It covers the spread of the
  /// operations, and grows with the distance from the sizes that have been seen.
  double uncertainty = 0;
};

/// A kind of task on a kind of processor. It only refers to its name.
struct Variant {
  template <std::convertible_to<std::string_view> Name>
  Variant(const Name& its_name, ProcessorKind its_processor = ProcessorKind::CPU)
      : name(its_name), processor(its_processor) {}

  std::string_view name;
  ProcessorKind processor;
};

/// Learns the running time of each kind of task as a function of its size, for each kind of processor; and
/// that of the transfers between each pair of memories, as a function of their bytes. Any thread may call any
/// member. As a sink it may be destroyed before its operations have ended.
///
/// Sizes are those of `LaunchOptions::size`. Operations with none, or with none above zero, are learnt apart.
class CostModel {
 public:
  /// Kinds and pairs of memories past this many are not learnt, with one warning.
  static constexpr std::size_t most_kinds = 4096;

  CostModel();
  CostModel(const CostModel&) = delete;
  CostModel& operator=(const CostModel&) = delete;
  ~CostModel();

  /// Asks for all that it uses. `Runtime::feed` attaches it for you.
  static ProfilingRequest request();
  static ProfilingRequestSet requests();
  operator SinkRef() const;
  /// For a callback of your own. It learns times only from operations that succeeded.
  void add(const ProfilingResponse& response);
  /// For a time that you have measured yourself.
  void add(Variant kind, double size, Duration time);

  /// Nothing if it does not know yet. These two take no lock, and never wait.
  std::optional<CostEstimate> predict(Variant kind, double size = 0) const;
  std::optional<CostEstimate> predict_transfer(MemoryId source, MemoryId target, std::size_t bytes) const;

  /// The position of the variant to launch now: the fastest, or one that it must try. Launch it under that
  /// name and with that size, since a trial counts as in flight until its response comes. Put the safest
  /// variant first. Throws `UsageError` if there is none.
  std::size_t choose(std::span<const Variant> variants, double size = 0);
  std::size_t choose(std::initializer_list<Variant> variants, double size = 0) {
    return choose(std::span(variants.begin(), variants.size()), size);
  }
  /// For a range of names.
  template <std::ranges::input_range Names>
  requires std::convertible_to<std::ranges::range_reference_t<const Names>, std::string_view> std::size_t
  choose(const Names& names, double size = 0) {
    return choose(std::vector<Variant>(std::begin(names), std::end(names)), size);
  }

  /// Replaces the file in one step, so a crash leaves the old one or the new. Throws `UsageError` if it
  /// cannot.
  void save(const std::string& path) const;
  /// Adds what a saved model knew, or else nothing. Throws `UsageError` if the file cannot be read, and
  /// `DecodeError` if it is damaged or is no model.
  void load(const std::string& path);
  /// Adds the operations of a recording. Throws as `RecordingReader` does.
  void add_recording(const std::string& path);

 private:
  std::shared_ptr<detail::CostModelCore> core_;
};

}  // namespace debrief

#pragma GCC visibility pop
