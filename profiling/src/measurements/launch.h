#pragma once

#include "measurements/codec.h"

namespace debrief::detail {

inline pm::OperationLaunch read_launch(wire::Launch::Reader in) {
  return {from_wire(in.getFile()), in.getLine(), ProcessorId{{in.getPlacement()}}, in.getPriority(),
          in.getIsShare()};
}

inline pm::OperationTags read_tags(wire::Tags::Reader in, MessageView& view) {
  pm::OperationTags given{.tags = view.to_vector(in.getTags(), [](wire::Tags::Tag::Reader tag) {
    pm::OperationTags::Entry entry{from_wire(tag.getName()), std::string()};
    if (tag.isInteger()) entry.value = tag.getInteger();
    if (tag.isReal()) entry.value = tag.getReal();
    if (tag.isText()) entry.value = from_wire(tag.getText());
    return entry;
  })};
  if (in.getSize().isPresent()) given.size = in.getSize().getPresent();
  return given;
}

template <>
struct Codec<pm::OperationLaunch> : InEntry<wire::Entry::LAUNCH> {
  static void write(StructWriter entry, const pm::OperationLaunch& launch) {
    const StructWriter out = entry.init<0, wire::Launch>();
    out.set<0, 32>(launch.line);
    out.set<32, 64>(launch.priority);
    out.set<64, 128>(launch.placement.id);
    out.set<128, 129>(launch.is_share);
    if (!launch.file.empty()) out.set_text<0>(launch.file);
  }
  static pm::OperationLaunch read(wire::Entry::Reader entry, MessageView& /*view*/) {
    return read_launch(entry.getLaunch());
  }
  static std::ostream& print(std::ostream& out, const pm::OperationLaunch& launch) {
    if (!launch.file.empty()) out << "at " << in_quotes(launch.file) << ':' << launch.line << ", ";
    if (launch.is_share) out << "a thread's share, ";
    out << "priority " << launch.priority;
    if (launch.placement == ANY_LANE) return out << ", for any lane";
    return launch.placement.exists() ? out << ", for " << launch.placement : out;
  }
};

template <>
struct Codec<pm::OperationTags> : InEntry<wire::Entry::TAGS> {
  static void write(StructWriter entry, const pm::OperationTags& given) {
    const StructWriter out = entry.init<0, wire::Tags>();
    if (given.size) {
      out.set<0, 16>(wire::Tags::Size::PRESENT);
      out.set<64, 128>(*given.size);
    }
    out.set_list<0, wire::Tags::Tag>(given.tags, write_tag);
  }
  static void write_tag(StructWriter out, const pm::OperationTags::Entry& tag) {
    out.set_text<0>(tag.name);
    if (const auto* integer = std::get_if<std::int64_t>(&tag.value)) {
      out.set<64, 80>(wire::Tags::Tag::INTEGER);
      out.set<0, 64>(*integer);
    } else if (const auto* real = std::get_if<double>(&tag.value)) {
      out.set<64, 80>(wire::Tags::Tag::REAL);
      out.set<0, 64>(*real);
    } else if (const auto* text = std::get_if<std::string>(&tag.value)) {
      out.set<64, 80>(wire::Tags::Tag::TEXT);
      out.set_text<1>(*text);
    }
  }
  static pm::OperationTags read(wire::Entry::Reader entry, MessageView& view) {
    return read_tags(entry.getTags(), view);
  }
  static std::ostream& print(std::ostream& out, const pm::OperationTags& given) {
    std::vector<std::string> parts;
    if (given.size) parts.push_back(fmt::format("size {}", *given.size));
    for (const auto& [name, value] : given.tags) {
      const auto* text = std::get_if<std::string>(&value);
      const auto format = [](const auto& each) { return fmt::to_string(each); };
      parts.push_back(in_quotes(name) + " = " +
                      (text != nullptr ? in_quotes(*text) : std::visit(format, value)));
    }
    return out << listed(parts);
  }
};

}  // namespace debrief::detail
