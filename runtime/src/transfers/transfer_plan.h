#pragma once

#include <debrief/profiling/measurements/data.h>
#include <debrief/runtime/accessor.h>
#include <debrief/runtime/transfer.h>

#include <boost/container/small_vector.hpp>

#include "memory/memories.h"

namespace debrief::detail {

class Device;
class GpuWork;
class Instance;
class Mover;
class Reductions;
class RemoteSources;
struct RemoteInstance;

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

/// A transfer's parts, checked against their instances and resolved into addresses.
class TransferPlan {
 public:
  /// `instances` has the pinned instance of each field, in the order of `for_each_field`, or null for a
  /// source on another node. The arguments outlive the plan. Throws `BadTransfer` or `NodeLostError`.
  TransferPlan(const Rect& domain, std::span<const TransferPart> parts, std::span<Instance* const> instances,
               Reductions& reductions, RemoteSources& remote);

  /// The device, if the transfer is nothing but commands on that one's queue. Otherwise null.
  Device* sole_device() const;
  /// Moves the data; call it once. With a `sole_device`, it only queues the commands, and the plan must live
  /// until the caller has finished `work`. Otherwise all device work has ended when it returns. A bad index
  /// or a lack of staging memory throws `BadTransfer` before anything is written. It may also throw what
  /// `RemoteReader::fetch`, a device or a reduction throws.
  void move(GpuWork& work);

  ProfilingMeasurements::OperationMemoryUsage memory_usage() const;
  ProfilingMeasurements::OperationCopyInfo copy_info() const;

 private:
  /// One field of one instance that the transfer reads or writes.
  struct End {
    InstanceId id() const;
    MemoryId memory() const { return memory_of(id()); }
    Device* device() const;  // Null for an instance on the host or on another node.
    std::string describe_instance() const;

    const Instance* instance;  // One of these two is set.
    const RemoteInstance* remote;
    FieldID field;
    std::size_t bytes;  // Of each value.
    FieldView view;
    NumberType type = NumberType::NONE;
  };

  /// The source or the target of a leg. It points into `ends_`.
  struct Side {
    std::span<const End> values;  // Empty for a fill's source. Several only if there are indices.
    const End* indices = nullptr;
  };

  /// One `TransferPart`, resolved.
  struct Leg {
    bool is_plain_copy() const {
      return reducer == nullptr && !source.values.empty() && source.indices == nullptr &&
             target.indices == nullptr;
    }
    ByteSpan fill_value() const { return converted ? converted->bytes() : part->value.bytes(); }

    const TransferPart* part;
    Side source{};
    Side target{};
    std::size_t bytes = 0;  // Of each value that is read.
    const Reducer* reducer = nullptr;
    std::optional<ByteArray> converted{};  // A fill's value, in the type of its target.
    // The values go through a buffer on the host, because this leg or an earlier one overwrites the source,
    // or because the device cannot do the copy by itself.
    bool is_staged = false;
    // The leg is a plain copy from another node to the host, whose pieces are written as they arrive.
    bool is_streamed = false;
  };

  /// What a leg reads before any leg writes.
  struct Snapshot {
    std::vector<std::byte*> sources;  // For a side with indices, the address for each point.
    std::vector<std::byte*> targets;
    std::vector<std::byte> staged;
  };

  End locate(const FieldRef& field, const Instance* instance);
  /// Takes the side's ends from the front of `ends`.
  Side side_of(const TransferSide& side, std::span<const End>& ends) const;
  static void convert_fill(Leg& leg);
  static void check_values(Leg& leg);
  static bool overlap(const Side& read, const Side& written);
  static bool needs_host(const Leg& leg);
  static std::string describe(const End& end);
  static unsigned count_hops(const Leg& leg);

  /// Copies to this host the remote or device fields that cannot be read in place, and redirects their ends
  /// to the copies.
  void mirror_reads(Mover& mover);
  void mirror(const End& end, const Rect& part, Mover& mover);
  void stage(const Leg& leg, Snapshot& snapshot, Mover& mover) const;
  std::vector<std::byte*> follow_indices(const Side& side) const;
  void write(const Leg& leg, Snapshot& snapshot, Mover& mover) const;

  const Rect& domain_;
  const std::size_t volume_;
  const std::span<Instance* const> instances_;
  Reductions& reductions_;
  RemoteSources& remote_;
  std::vector<std::vector<std::byte>> mirrors_;
  boost::container::small_vector<End, 4> ends_;
  boost::container::small_vector<Leg, 2> legs_;
};

}  // namespace debrief::detail
