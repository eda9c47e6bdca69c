#pragma once

#include "measurements/codec.h"

namespace debrief::detail {

inline void write_launch(wire::Launch::Builder out, const pm::OperationLaunch& launch) {
  if (!launch.file.empty()) out.setFile(to_wire(launch.file));
  out.setLine(launch.line);
  out.setPriority(launch.priority);
  out.setPlacement(launch.placement.id);
  out.setIsShare(launch.is_share);
}

inline pm::OperationLaunch read_launch(wire::Launch::Reader in) {
  return {from_wire(in.getFile()), in.getLine(), ProcessorId{{in.getPlacement()}}, in.getPriority(),
          in.getIsShare()};
}

inline void write_tags(wire::Tags::Builder out, const pm::OperationTags& given) {
  if (given.size) out.getSize().setPresent(*given.size);
  auto tags = out.initTags(wire_size(given.tags));
  for (unsigned i = 0; i < tags.size(); ++i) {
    const auto& [name, value] = given.tags[i];
    tags[i].setName(to_wire(name));
    if (const auto* integer = std::get_if<std::int64_t>(&value)) tags[i].setInteger(*integer);
    if (const auto* real = std::get_if<double>(&value)) tags[i].setReal(*real);
    if (const auto* text = std::get_if<std::string>(&value)) tags[i].setText(to_wire(*text));
  }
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
  static void write(wire::Entry::Builder entry, const pm::OperationLaunch& launch) {
    write_launch(entry.initLaunch(), launch);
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
  static void write(wire::Entry::Builder entry, const pm::OperationTags& given) {
    write_tags(entry.initTags(), given);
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
