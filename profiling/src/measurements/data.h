#pragma once

#include "measurements/codec.h"

namespace debrief::detail {

template <>
struct Codec<pm::OperationMemoryUsage> : InEntry<wire::Entry::MEMORY_USAGE> {
  static void write(wire::Entry::Builder entry, const pm::OperationMemoryUsage& usage) {
    auto out = entry.initMemoryUsage();
    out.setSource(usage.source.id);
    out.setTarget(usage.target.id);
    out.setSize(usage.size);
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

  static void write(wire::Entry::Builder entry, const pm::OperationCopyInfo& copy) {
    auto list = entry.initCopyInfo(wire_size(copy.inst_info));
    for (unsigned i = 0; i < list.size(); ++i) write_info(list[i], copy.inst_info[i]);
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
  static void write_info(wire::CopyEntry::Builder out, const Info& info) {
    write_ids(out.initSourceInstances(wire_size(info.src_insts)), info.src_insts);
    write_ids(out.initTargetInstances(wire_size(info.dst_insts)), info.dst_insts);
    out.setSourceFields(kj::arrayPtr(info.src_fields.data(), info.src_fields.size()));
    out.setTargetFields(kj::arrayPtr(info.dst_fields.data(), info.dst_fields.size()));
    out.setSourceIndexInstance(info.src_indirection_inst.id);
    out.setTargetIndexInstance(info.dst_indirection_inst.id);
    out.setSourceIndexField(info.src_indirection_field);
    out.setTargetIndexField(info.dst_indirection_field);
    out.setType(static_cast<wire::CopyEntry::Type>(info.request_type));
    out.setHops(info.num_hops);
    write_ids(out.initSourceMemories(wire_size(info.src_memories)), info.src_memories);
    write_ids(out.initTargetMemories(wire_size(info.dst_memories)), info.dst_memories);
    out.setSize(info.bytes);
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
  static void write(wire::Entry::Builder entry, const Status& status) {
    write_status(entry.initInstanceStatus(), status);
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
  static void write(wire::Entry::Builder entry, const pm::InstanceAllocResult& result) {
    entry.setAllocationSucceeded(result.success);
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
  static void write(wire::Entry::Builder entry, const pm::InstanceTimeline& timeline) {
    auto out = entry.initInstanceTimeline();
    out.setInstance(timeline.instance.id);
    out.setCreateTime(timeline.create_time);
    out.setReadyTime(timeline.ready_time);
    out.setDeleteTime(timeline.delete_time);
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
  static void write(wire::Entry::Builder entry, const pm::InstanceMemoryUsage& usage) {
    auto out = entry.initInstanceUsage();
    out.setInstance(usage.instance.id);
    out.setMemory(usage.memory.id);
    out.setSize(usage.bytes);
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
