// Memories, instances and transfers.
#include <fmt/format.h>

#include "program.h"

namespace debrief::detail::realm {
namespace {

using debrief::realm::native;

FieldRef field_of(const Realm::CopySrcDstField& field) {
  if (field.subfield_offset != 0)
    throw UsageError("a transfer can move the first bytes of a field, but none at an offset");
  return {native(field.inst), field.field_id, field.size != 0 ? std::optional(field.size) : std::nullopt};
}

void add_fill(Transfer& transfer, const Realm::CopySrcDstField& target, ByteSpan value) {
  if (target.redop_id != 0) throw UsageError("a fill cannot also be a reduction");
  transfer.fill(field_of(target), value);
}

}  // namespace

Realm::Event launch_copy(const Rect& domain, const TransferFields& sources, const TransferFields& targets,
                         const Realm::ProfilingRequestSet& requests, Realm::Event after, int priority,
                         SourceLocation launched_at) {
  if (sources.size() != targets.size()) {
    throw UsageError(fmt::format("a copy needs as many sources as targets, but has {} and {}", sources.size(),
                                 targets.size()));
  }
  Transfer transfer(domain);
  for (std::size_t i = 0; i < sources.size(); ++i) {
    const Realm::CopySrcDstField& source = sources[i];
    const Realm::CopySrcDstField& target = targets[i];
    if (!source.inst.exists() && !source.fill_value.empty()) {
      add_fill(transfer, target, source.fill_value.bytes());
    } else if (target.redop_id != 0) {
      transfer.reduce(field_of(source), field_of(target),
                      Program::get().reduction(target.redop_id, target.red_fold));
    } else {
      transfer.copy(field_of(source), field_of(target));
    }
  }
  return {transfer.launch("copy", {native(requests), native(after), priority, {}, {}, launched_at}).id};
}

Realm::Event launch_fill(const Rect& domain, const TransferFields& targets,
                         const Realm::ProfilingRequestSet& requests, const void* value, std::size_t size,
                         Realm::Event after, int priority, SourceLocation launched_at) {
  const ByteSpan whole = span_of(value, size);
  ByteSpan rest = whole;
  Transfer transfer(domain);
  for (const Realm::CopySrcDstField& target : targets) {
    if (target.size == 0 || target.size == size) {
      add_fill(transfer, target, whole);
    } else if (target.size <= rest.size()) {
      add_fill(transfer, target, rest.first(target.size));
      rest = rest.subspan(target.size);
    } else {
      throw UsageError(fmt::format("a fill's value has {} bytes, which is too few for its targets", size));
    }
  }
  return {transfer.launch("fill", {native(requests), native(after), priority, {}, {}, launched_at}).id};
}

FieldView view_subfield(Realm::RegionInstance instance, FieldID field, std::size_t offset, std::size_t size,
                        std::size_t alignment) {
  const std::vector<Field> fields = native(instance).layout().fields;
  const auto found = std::ranges::find(fields, field, &Field::id);
  const std::size_t whole_size = std::max(offset + size, found != fields.end() ? found->size : 0);
  // This throws if the field is unknown, or too small for the subfield.
  FieldView view = view_field(native(instance), {field, whole_size}, alignment);
  if (view.first != nullptr) view.first += offset;
  return view;
}

}  // namespace debrief::detail::realm

namespace Realm {

using debrief::realm::native;

Memory::Kind Memory::kind() const {
  if (!exists()) return NO_MEMKIND;
  return native(*this).kind() == debrief::MemoryKind::GPU ? GPU_FB_MEM : SYSTEM_MEM;
}

std::size_t Memory::capacity() const { return native(*this).capacity(); }

AddressSpace Memory::address_space() const { return native(*this).node(); }

std::vector<debrief::Field> RegionInstance::fields(const std::vector<std::size_t>& sizes) {
  std::vector<debrief::Field> fields;
  fields.reserve(sizes.size());
  std::size_t offset = 0;
  for (const std::size_t size : sizes) {
    if (offset > INT_MAX)
      throw debrief::LimitError("the fields are too large for their offsets to be their ids");
    fields.push_back({static_cast<FieldID>(offset), size});
    offset += size;
  }
  return fields;
}

std::vector<debrief::Field> RegionInstance::fields(const std::map<FieldID, std::size_t>& sizes) {
  std::vector<debrief::Field> fields;
  fields.reserve(sizes.size());
  for (const auto& [field, size] : sizes) fields.push_back({field, size});
  return fields;
}

Event RegionInstance::create(RegionInstance& inst, Memory memory, const debrief::InstanceLayout& layout,
                             const ProfilingRequestSet& requests, Event wait_on) {
  const auto [created, ready] = debrief::detail::create_instance(native(memory), "instance", layout,
                                                                 {native(requests), native(wait_on)});
  inst = {created.id};
  return {ready.id};
}

void RegionInstance::destroy(Event wait_on) const { native(*this).destroy(native(wait_on)); }

Memory RegionInstance::get_location() const { return {native(*this).memory().id}; }

debrief::Rect RegionInstance::bounds() const { return native(*this).layout().bounds; }

}  // namespace Realm
