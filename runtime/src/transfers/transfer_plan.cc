#include "transfers/transfer_plan.h"

#include <debrief/profiling/host/text.h>
#include <fmt/format.h>

#include <algorithm>

#include "base/profiler.h"
#include "memory/instance.h"
#include "memory/numbers.h"
#include "transfers/kernels.h"
#include "transfers/mover.h"
#include "transfers/reductions.h"
#include "transfers/remote_sources.h"

namespace debrief::detail {

using namespace ProfilingMeasurements;

namespace {

Point read_index(const std::byte* address, std::size_t bytes) {
  if (bytes == sizeof(std::int32_t)) return value_of<std::int32_t>({address, sizeof(std::int32_t)}, {});
  if (bytes == sizeof(std::int64_t)) return value_of<std::int64_t>({address, sizeof(std::int64_t)}, {});
  return value_of<Point>({address, sizeof(Point)}, {});
}

/// Where one side of a leg has its values: at `addresses` if the side has indices, and otherwise in `view`.
struct Places {
  std::byte* of(Point point, std::size_t position) const {
    return addresses.empty() ? view.address_of(point) : addresses[position];
  }

  FieldView view;
  std::span<std::byte* const> addresses{};
};

void pair_up(const Rect& domain, const Places& source, const Places& target,
             const std::function<void(const Run&)>& apply) {
  if (source.addresses.empty() && target.addresses.empty())
    return for_each_run(domain, source.view, target.view, apply);
  std::size_t position = 0;
  for_each_point(domain, [&](Point point) {
    apply({target.of(point, position), 0, source.of(point, position), 0, 1});
    ++position;
  });
}

}  // namespace

TransferPlan::TransferPlan(const Rect& domain, std::span<const TransferPart> parts,
                           std::span<Instance* const> instances, Reductions& reductions,
                           RemoteSources& remote)
    : domain_(domain),
      volume_(domain.volume()),
      instances_(instances),
      reductions_(reductions),
      remote_(remote) {
  for (const TransferPart& part : parts) {
    for_each_field(part,
                   [&](const FieldRef& field) { ends_.push_back(locate(field, instances[ends_.size()])); });
  }
  std::span<const End> ends(ends_.data(), ends_.size());
  for (const TransferPart& part : parts) {
    Leg& leg = legs_.emplace_back(Leg{&part});
    if (part.value.empty()) leg.source = side_of(part.source, ends);
    leg.target = side_of(part.target, ends);
    if (part.reduction) leg.reducer = &reductions.at(*part.reduction);
    convert_fill(leg);
    check_values(leg);
    const auto writes_its_source = [&](const Leg& other) { return overlap(leg.source, other.target); };
    leg.is_staged = volume_ != 0 && (needs_host(leg) || std::ranges::any_of(legs_, writes_its_source));
    leg.is_streamed = leg.is_plain_copy() && leg.source.values.front().remote != nullptr &&
                      leg.target.values.front().device() == nullptr;
  }
}

InstanceId TransferPlan::End::id() const { return instance != nullptr ? instance->id() : remote->id; }

Device* TransferPlan::End::device() const { return instance != nullptr ? instance->device() : nullptr; }

std::string TransferPlan::End::describe_instance() const {
  return instance != nullptr ? instance->describe() : remote->description;
}

TransferPlan::End TransferPlan::locate(const FieldRef& field, const Instance* instance) {
  End end{instance, instance == nullptr ? &remote_.pin(field.instance) : nullptr, field.field, 0, {}};
  const Placement& placement = instance != nullptr ? instance->placement() : end.remote->placement;
  const Field* found = placement.find(field.field);
  if (found == nullptr)
    throw BadTransfer(fmt::format("{} has no field {}", end.describe_instance(), field.field));
  end.bytes = field.bytes.value_or(found->size);
  if (!field.bytes) end.type = type_of(*found);
  end.view = instance != nullptr ? instance->view(*found) : FieldView{nullptr, placement.bounds(), {}};
  if (end.bytes > found->size) {
    throw BadTransfer(fmt::format("{} has values of {} bytes, so {} cannot be moved", describe(end),
                                  found->size, end.bytes));
  }
  return end;
}

TransferPlan::Side TransferPlan::side_of(const TransferSide& side, std::span<const End>& ends) const {
  const std::span<const End> own = ends.first(1 + side.choices.size());
  ends = ends.subspan(own.size());
  const End& first = own.front();
  if (!first.view.bounds.covers(domain_)) {
    throw BadTransfer(fmt::format("the domain {} is out of the bounds {} of {}", printed(domain_),
                                  printed(first.view.bounds), first.describe_instance()));
  }
  if (side.choices.empty()) return {own};
  if (is_floating(first.type)) {
    throw BadTransfer(fmt::format("{} holds {}, but an index is an int32, an int64 or a Point",
                                  describe(first), name_of(first.type)));
  }
  if (first.bytes != sizeof(std::int32_t) && first.bytes != sizeof(std::int64_t) &&
      first.bytes != sizeof(Point)) {
    throw BadTransfer(fmt::format("{} has values of {} bytes, but an index has 4, 8 or {}", describe(first),
                                  first.bytes, sizeof(Point)));
  }
  return {own.subspan(1), &first};
}

void TransferPlan::convert_fill(Leg& leg) {
  const ByteSpan value = leg.part->value.bytes();
  const NumberType given = leg.part->value_type;
  const End& target = leg.target.values.front();
  if (given == target.type || given == NumberType::NONE || target.type == NumberType::NONE) return;
  leg.converted = convert_exactly(value, given, target.type);
  if (leg.converted) return;
  throw BadTransfer(
      fmt::format("{0} holds {1}, which cannot hold the {2} {3} exactly; if the nearest will do, convert the "
                  "value to {1} first",
                  describe(target), name_of(target.type), name_of(given), print_number(value, given)));
}

void TransferPlan::check_values(Leg& leg) {
  const auto check = [](const Side& side, std::size_t bytes, NumberType type, const auto& describe_other) {
    for (const End& end : side.values) {
      if (!are_alike(end.type, type)) {
        throw BadTransfer(fmt::format("{} holds {}, but {} holds {}", describe(end), name_of(end.type),
                                      describe_other(), name_of(type)));
      }
      if (end.bytes == bytes) continue;
      throw BadTransfer(fmt::format("{} has values of {} bytes, but {} has {}", describe(end), end.bytes,
                                    describe_other(), bytes));
    }
  };
  if (const Reducer* reducer = leg.reducer) {
    leg.bytes = reducer->source_bytes;
    check(leg.source, leg.bytes, reducer->source_type,
          [&] { return "the source of reduction " + in_quotes(reducer->name); });
    check(leg.target, reducer->target_bytes, reducer->target_type,
          [&] { return "the target of reduction " + in_quotes(reducer->name); });
  } else if (leg.source.values.empty()) {
    leg.bytes = leg.fill_value().size();
    check(leg.target, leg.bytes, NumberType::NONE, [] { return "the value to fill it with"; });
  } else {
    leg.bytes = leg.source.values.front().bytes;
    for (const End& source : leg.source.values)
      check(leg.target, source.bytes, source.type, [&] { return describe(source); });
  }
}

bool TransferPlan::overlap(const Side& read, const Side& written) {
  // Two instances can share bytes if they wrap the same buffer, or one wraps a part of the other.
  const auto begins_before_end = [](const End& one, const End& other) {
    return std::less()(one.view.first, other.view.address_of(other.view.bounds.hi) + other.bytes);
  };
  for (const End& source : read.values) {
    for (const End& target : written.values) {
      if (source.remote != nullptr || source.view.bounds.empty() || target.view.bounds.empty()) continue;
      if (source.instance == target.instance
              ? source.field == target.field
              : begins_before_end(source, target) && begins_before_end(target, source)) {
        return true;
      }
    }
  }
  return false;
}

bool TransferPlan::needs_host(const Leg& leg) {
  if (leg.source.values.empty()) return false;
  if (leg.is_plain_copy()) {
    const End& from = leg.source.values.front();
    const End& to = leg.target.values.front();
    if (from.device() == nullptr || to.device() == nullptr) return false;
    // OpenCL copies within a buffer only at equal strides.
    return from.instance == to.instance ? from.view.strides != to.view.strides : from.device() != to.device();
  }
  const auto is_on_device = [](const End& end) { return end.device() != nullptr; };
  return std::ranges::any_of(leg.source.values, is_on_device) ||
         std::ranges::any_of(leg.target.values, is_on_device);
}

std::string TransferPlan::describe(const End& end) {
  return fmt::format("field {} of {}", end.field, end.describe_instance());
}

Device* TransferPlan::sole_device() const {
  Device* sole = nullptr;
  for (const Leg& leg : legs_) {
    const bool is_fill = leg.source.values.empty() && leg.reducer == nullptr && leg.target.indices == nullptr;
    if (leg.is_staged || (!is_fill && (!leg.is_plain_copy() || leg.source.values.front().remote != nullptr)))
      return nullptr;
    Device* device = leg.target.values.front().device();
    if (device == nullptr && !is_fill) device = leg.source.values.front().device();
    if (device == nullptr || (sole != nullptr && device != sole)) return nullptr;
    sole = device;
  }
  return sole;
}

void TransferPlan::move(GpuWork& work) {
  if (volume_ == 0) return;
  boost::container::small_vector<Snapshot, 2> snapshots;
  snapshots.reserve(legs_.size());
  const bool only_queues = sole_device() != nullptr;
  Mover mover(instances_, work, only_queues);
  try {
    mirror_reads(mover);
    for (const Leg& leg : legs_) {
      snapshots.push_back({follow_indices(leg.source), follow_indices(leg.target), {}});
      if (leg.is_staged) stage(leg, snapshots.back(), mover);
    }
    mover.settle();
  } catch (const std::bad_alloc&) {
    throw BadTransfer("the system has no memory for staging it");
  }
  for (std::size_t i = 0; i < legs_.size(); ++i) {
    write(legs_[i], snapshots[i], mover);
    if (!only_queues) mover.settle();
  }
  mover.leave_unsettled();
}

void TransferPlan::mirror_reads(Mover& mover) {
  for (const Leg& leg : legs_) {
    if (leg.target.indices != nullptr) mirror(*leg.target.indices, domain_, mover);
    if (leg.source.indices != nullptr) mirror(*leg.source.indices, domain_, mover);
    for (const End& source : leg.source.values) {
      if (leg.source.indices != nullptr) {
        mirror(source, source.view.bounds, mover);
      } else if (source.remote != nullptr && !leg.is_streamed) {
        mirror(source, domain_, mover);
      }
    }
  }
  mover.settle();
}

void TransferPlan::mirror(const End& end, const Rect& part, Mover& mover) {
  if ((end.device() == nullptr && end.remote == nullptr) || part.empty()) return;
  const FieldView copy =
      packed_view(mirrors_.emplace_back(part.volume() * end.bytes).data(), part, end.bytes);
  if (end.remote != nullptr) {
    remote_.reader().fetch(end.remote->id, end.field, end.bytes, part, copy);
  } else {
    for_each_run(part, end.view, copy, [&](const Run& run) { mover.copy(run, end.bytes); });
  }
  ends_[static_cast<std::size_t>(&end - ends_.data())].view = copy;
}

void TransferPlan::stage(const Leg& leg, Snapshot& snapshot, Mover& mover) const {
  snapshot.staged.resize(volume_ * leg.bytes);
  pair_up(domain_, {leg.source.values.front().view, snapshot.sources},
          {packed_view(snapshot.staged.data(), domain_, leg.bytes)},
          [&](const Run& run) { mover.copy(run, leg.bytes); });
}

std::vector<std::byte*> TransferPlan::follow_indices(const Side& side) const {
  std::vector<std::byte*> addresses;
  if (side.indices == nullptr) return addresses;
  addresses.reserve(volume_);
  for_each_point(domain_, [&](Point point) {
    const Point index = read_index(side.indices->view.address_of(point), side.indices->bytes);
    const auto holder =
        std::ranges::find_if(side.values, [&](const End& end) { return end.view.bounds.contains(index); });
    if (holder == side.values.end()) {
      throw BadTransfer(fmt::format(
          "{} holds the index {} at {}, which is out of the bounds of every instance that it may point into",
          describe(*side.indices), printed(index), printed(point)));
    }
    addresses.push_back(holder->view.address_of(index));
  });
  return addresses;
}

void TransferPlan::write(const Leg& leg, Snapshot& snapshot, Mover& mover) const {
  if (leg.is_streamed) {
    const End& from = leg.source.values.front();
    return remote_.reader().fetch(from.remote->id, from.field, leg.bytes, domain_,
                                  leg.target.values.front().view);
  }
  Places source{{const_cast<std::byte*>(leg.fill_value().data()), domain_, {}}};  // A fill only reads it.
  if (leg.is_staged) {
    source = {packed_view(snapshot.staged.data(), domain_, leg.bytes)};
  } else if (!leg.source.values.empty()) {
    source = {leg.source.values.front().view, snapshot.sources};
  }
  const Places target{leg.target.values.front().view, snapshot.targets};
  if (leg.reducer == nullptr)
    return pair_up(domain_, source, target, [&](const Run& run) { mover.copy(run, leg.bytes); });

  std::uint64_t locks = 0;
  for (const End& end : leg.target.values) locks |= Reductions::Exclusion::lock_for(end.id());
  const Reductions::Exclusion exclusion(reductions_, locks);
  pair_up(domain_, source, target, [&](const Run& run) { mover.reduce(run, *leg.reducer); });
}

OperationMemoryUsage TransferPlan::memory_usage() const {
  const auto memory_of_side = [](const Side& side) {
    return side.values.empty() || side.indices != nullptr ? MemoryId() : side.values.front().memory();
  };
  OperationMemoryUsage usage;
  for (const Leg& leg : legs_)
    usage = {memory_of_side(leg.source), memory_of_side(leg.target), usage.size + volume_ * leg.bytes};
  return usage;
}

unsigned TransferPlan::count_hops(const Leg& leg) {
  unsigned to_this_node = 0;
  for (const End& source : leg.source.values) {
    if (source.remote == nullptr) continue;
    const unsigned off_device = source.memory().kind() == MemoryKind::GPU ? 1 : 0;
    to_this_node = std::max(to_this_node, off_device + (leg.is_streamed ? 1 : 2));
  }
  return to_this_node + (leg.is_staged ? 2 : 1);
}

OperationCopyInfo TransferPlan::copy_info() const {
  const auto key_of = [](const Leg& leg) {
    return std::tuple(leg.source.values.front().id(), leg.target.values.front().id(), leg.bytes,
                      leg.is_staged);
  };
  const auto list = [](const Side& side, auto& instances, auto& memories, auto& fields, InstanceId& indices,
                       FieldID& index_field) {
    for (const End& end : side.values) {
      instances.push_back(end.id());
      memories.push_back(end.memory());
      fields.push_back(end.field);
    }
    if (side.indices == nullptr) return;
    indices = side.indices->id();
    index_field = side.indices->field;
  };

  OperationCopyInfo info;
  boost::container::small_vector<const Leg*, 2> first_legs;  // The first leg of each entry in `info`.
  for (const Leg& leg : legs_) {
    const auto like = std::ranges::find_if(first_legs, [&](const Leg* other) {
      return leg.is_plain_copy() && other->is_plain_copy() && key_of(leg) == key_of(*other);
    });
    if (like != first_legs.end()) {
      OperationCopyInfo::InstInfo& entry =
          info.inst_info[static_cast<std::size_t>(like - first_legs.begin())];
      entry.src_fields.push_back(leg.source.values.front().field);
      entry.dst_fields.push_back(leg.target.values.front().field);
      entry.bytes += volume_ * leg.bytes;
      continue;
    }
    first_legs.push_back(&leg);
    OperationCopyInfo::InstInfo& entry = info.inst_info.emplace_back();
    list(leg.source, entry.src_insts, entry.src_memories, entry.src_fields, entry.src_indirection_inst,
         entry.src_indirection_field);
    list(leg.target, entry.dst_insts, entry.dst_memories, entry.dst_fields, entry.dst_indirection_inst,
         entry.dst_indirection_field);
    if (leg.source.values.empty()) entry.request_type = OperationCopyInfo::FILL;
    if (leg.reducer != nullptr) entry.request_type = OperationCopyInfo::REDUCE;
    entry.num_hops = count_hops(leg);
    entry.bytes = volume_ * leg.bytes;
  }
  return info;
}

}  // namespace debrief::detail
