#pragma once

#include <debrief/profiling/measurements/data.h>
#include <debrief/runtime/accessor.h>
#include <debrief/runtime/transfer.h>

#include <boost/container/small_vector.hpp>

namespace debrief::detail {

class GpuWork;
class Instance;
class Mover;
class Reductions;

/// Says why a transfer cannot move its data.
class BadTransfer : public Error {
 public:
  using Error::Error;
};

/// Calls `visit(const FieldRef&)` for each field of the part, always in the same order.
template <class Visit>
void for_each_field(const TransferPart& part, Visit&& visit) {
  for (const TransferSide* side : {&part.source, &part.target}) {
    if (side->field.instance.exists()) visit(side->field);
    for (const FieldRef& choice : side->choices) visit(choice);
  }
}

/// A transfer's parts, checked and worked out into addresses.
class Route {
 public:
  /// `instances` has the pinned instance of each field, in the order of `for_each_field`. The arguments
  /// outlive the route. Throws `BadTransfer`.
  Route(const Rect& domain, std::span<const TransferPart> parts, std::span<Instance* const> instances,
        Reductions& reductions);

  /// Throws `BadTransfer` before it has written anything, or `DeviceError`, or what a reduction throws. No
  /// device is at work on return. Call it once.
  void move(GpuWork& work);

  ProfilingMeasurements::OperationMemoryUsage memory_usage() const;
  ProfilingMeasurements::OperationCopyInfo copy_info() const;

 private:
  /// One field, as a leg uses it.
  struct End {
    const Instance* instance;
    FieldID field;
    std::size_t bytes;  // Of each value.
    FieldView view;
  };

  /// Some of `ends_`.
  struct Side {
    std::span<const End> values;  // None for a fill's source, and several choices only with indices.
    const End* indices = nullptr;
  };

  /// One part.
  struct Leg {
    const TransferPart* part;
    Side source{};
    Side target{};
    std::size_t bytes = 0;  // Of each value that is read.
    const Reducer* reducer = nullptr;
    // It goes through a buffer on the host: its source is written by this leg or an earlier one, or it is
    // more than a device can copy by itself.
    bool is_staged = false;
  };

  /// What a leg reads before any leg writes.
  struct Snapshot {
    std::vector<std::byte*> sources;  // For each point, with indices.
    std::vector<std::byte*> targets;
    std::vector<std::byte> staged;
  };

  static End locate(const FieldRef& field, const Instance& instance);
  /// Takes the side's ends from the front of `ends`.
  Side side_of(const TransferSide& side, std::span<const End>& ends) const;
  static void check_sizes(Leg& leg);
  static bool overlap(const Side& read, const Side& written);
  static bool needs_host(const Leg& leg);
  static std::string describe(const End& end);

  /// Points the ends that are read one value at a time at copies on the host.
  void mirror_indexed_reads(Mover& mover);
  void stage(const Leg& leg, Snapshot& snapshot, Mover& mover) const;
  std::vector<std::byte*> follow_indices(const Side& side) const;
  void write(const Leg& leg, Snapshot& snapshot, Mover& mover) const;

  const Rect& domain_;
  const std::size_t volume_;
  const std::span<Instance* const> instances_;
  Reductions& reductions_;
  std::vector<std::vector<std::byte>> mirrors_;
  boost::container::small_vector<End, 4> ends_;
  boost::container::small_vector<Leg, 2> legs_;
};

}  // namespace debrief::detail
