#pragma once

#include "measurements/codec.h"

namespace debrief::detail {

template <>
struct Codec<pm::OperationMemoryUsage> : InEntry<wire::Entry::MEMORY_USAGE> {
  static void write(StructWriter entry, const pm::OperationMemoryUsage& usage) {
    const StructWriter out = entry.init<0, wire::MemoryUsage>();
    out.set<0, 64>(usage.source.id);
    out.set<64, 128>(usage.target.id);
    out.set<128, 192>(usage.size);
  }
  static pm::OperationMemoryUsage read(wire::Entry::Reader entry, MessageView& /*view*/) {
    const auto in = entry.getMemoryUsage();
    return {MemoryId{{in.getSource()}}, MemoryId{{in.getTarget()}}, in.getSize()};
  }
  static std::ostream& print(std::ostream& out, const pm::OperationMemoryUsage& usage) {
    return out << usage.size << " bytes from " << usage.source << " to " << usage.target;
  }
};

template <>
struct Codec<pm::OperationCopyInfo> : InEntry<wire::Entry::COPY_INFO> {
  using Info = pm::OperationCopyInfo::InstInfo;

  static void write(StructWriter entry, const pm::OperationCopyInfo& copy) {
    entry.set_list<0, wire::CopyEntry>(copy.inst_info, write_info);
  }
  static pm::OperationCopyInfo read(wire::Entry::Reader entry, MessageView& view) {
    return {
        view.to_vector(entry.getCopyInfo(), [&](wire::CopyEntry::Reader in) { return read_info(in, view); })};
  }
  static std::ostream& print(std::ostream& out, const pm::OperationCopyInfo& info) {
    out << info.inst_info.size() << (info.inst_info.size() == 1 ? " entry" : " entries");
    for (const pm::OperationCopyInfo::InstInfo& entry : info.inst_info) {
      out << fmt::format("\n  {} of {} bytes in {}", name_of(entry.request_type, {"fill", "reduce", "copy"}),
                         entry.bytes, counted(entry.num_hops, "hop"));
      if (!entry.src_insts.empty()) {
        out << fmt::format(" from fields {} of {} in {}", listed(entry.src_fields), listed(entry.src_insts),
                           listed(entry.src_memories));
      }
      out << fmt::format(" to fields {} of {} in {}", listed(entry.dst_fields), listed(entry.dst_insts),
                         listed(entry.dst_memories));
      if (entry.src_indirection_inst.exists()) {
        out << ", gathered by field " << entry.src_indirection_field << " of " << entry.src_indirection_inst;
      }
      if (entry.dst_indirection_inst.exists()) {
        out << ", scattered by field " << entry.dst_indirection_field << " of " << entry.dst_indirection_inst;
      }
    }
    return out;
  }

 private:
  static void write_info(StructWriter out, const Info& info) {
    out.set<0, 64>(info.src_indirection_inst.id);
    out.set<64, 128>(info.dst_indirection_inst.id);
    out.set<128, 160>(info.src_indirection_field);
    out.set<160, 192>(info.dst_indirection_field);
    out.set<192, 208>(info.request_type);
    out.set<224, 256>(info.num_hops);
    out.set<256, 320>(info.bytes);
    out.set_numbers<0>(info.src_insts);
    out.set_numbers<1>(info.dst_insts);
    out.set_numbers<2>(info.src_fields);
    out.set_numbers<3>(info.dst_fields);
    out.set_numbers<4>(info.src_memories);
    out.set_numbers<5>(info.dst_memories);
  }
  static Info read_info(wire::CopyEntry::Reader in, MessageView& view) {
    const auto field = [](FieldID id) { return id; };
    return {.src_insts = read_ids<InstanceId>(in.getSourceInstances(), view),
            .dst_insts = read_ids<InstanceId>(in.getTargetInstances(), view),
            .src_fields = view.to_vector(in.getSourceFields(), field),
            .dst_fields = view.to_vector(in.getTargetFields(), field),
            .src_indirection_inst = {in.getSourceIndexInstance()},
            .dst_indirection_inst = {in.getTargetIndexInstance()},
            .src_indirection_field = in.getSourceIndexField(),
            .dst_indirection_field = in.getTargetIndexField(),
            .request_type = static_cast<pm::OperationCopyInfo::RequestType>(in.getType()),
            .num_hops = in.getHops(),
            .src_memories = read_ids<MemoryId>(in.getSourceMemories(), view),
            .dst_memories = read_ids<MemoryId>(in.getTargetMemories(), view),
            .bytes = in.getSize()};
  }
};

template <std::derived_from<pm::InstanceStatus> Status>
struct Codec<Status> : InEntry<wire::Entry::INSTANCE_STATUS> {
  static void write(StructWriter entry, const Status& status) {
    write_status(entry.init<0, wire::InstanceStatus>(), status);
  }
  static Status read(wire::Entry::Reader entry, MessageView& /*view*/) {
    return read_status<Status>(entry.getInstanceStatus());
  }
  static std::ostream& print(std::ostream& out, const pm::InstanceStatus& status) {
    out << name_of(status.result,
                   {"awaiting allocation", "allocation failed", "allocation cancelled", "allocated",
                    "destroyed", "corrupted", "memory lost", "too many instances"});
    if (status.error_code != 0) out << " (code " << status.error_code << ')';
    if (!status.error_details.empty()) out << ": " << in_quotes(status.error_details.text());
    return out;
  }
};

template <>
struct Codec<pm::InstanceAllocResult> : InEntry<wire::Entry::ALLOCATION_SUCCEEDED> {
  static void write(StructWriter entry, const pm::InstanceAllocResult& result) {
    entry.set<48, 49>(result.success);
  }
  static pm::InstanceAllocResult read(wire::Entry::Reader entry, MessageView& /*view*/) {
    return {entry.getAllocationSucceeded()};
  }
  static std::ostream& print(std::ostream& out, const pm::InstanceAllocResult& result) {
    return out << (result.success ? "given or promised room" : "given no room");
  }
};

template <>
struct Codec<pm::InstanceTimeline> : InEntry<wire::Entry::INSTANCE_TIMELINE> {
  static void write(StructWriter entry, const pm::InstanceTimeline& timeline) {
    const StructWriter out = entry.init<0, wire::InstanceTimeline>();
    out.set<0, 64>(timeline.instance.id);
    out.set_time<64, 128>(timeline.create_time);
    out.set_time<128, 192>(timeline.ready_time);
    out.set_time<192, 256>(timeline.delete_time);
  }
  static pm::InstanceTimeline read(wire::Entry::Reader entry, MessageView& /*view*/) {
    const auto in = entry.getInstanceTimeline();
    return {InstanceId{in.getInstance()}, in.getCreateTime(), in.getReadyTime(), in.getDeleteTime()};
  }
  static std::ostream& print(std::ostream& out, const pm::InstanceTimeline& timeline) {
    return out << fmt::format("{}: create {}, ready {}, delete {}", printed(timeline.instance),
                              moment(timeline.create_time), moment(timeline.ready_time),
                              moment(timeline.delete_time));
  }
};

template <>
struct Codec<pm::InstanceMemoryUsage> : InEntry<wire::Entry::INSTANCE_USAGE> {
  static void write(StructWriter entry, const pm::InstanceMemoryUsage& usage) {
    const StructWriter out = entry.init<0, wire::InstanceUsage>();
    out.set<0, 64>(usage.instance.id);
    out.set<64, 128>(usage.memory.id);
    out.set<128, 192>(usage.bytes);
  }
  static pm::InstanceMemoryUsage read(wire::Entry::Reader entry, MessageView& /*view*/) {
    const auto in = entry.getInstanceUsage();
    return {InstanceId{in.getInstance()}, MemoryId{{in.getMemory()}}, in.getSize()};
  }
  static std::ostream& print(std::ostream& out, const pm::InstanceMemoryUsage& usage) {
    return out << usage.instance << ": " << usage.bytes << " bytes of " << usage.memory;
  }
};

}  // namespace debrief::detail
