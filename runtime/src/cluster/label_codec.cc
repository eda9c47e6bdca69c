#include "cluster/label_codec.h"

namespace debrief::detail {

void write_label(messages::Label::Builder out, const OperationLabel& label) {
  if (const SourceLocation source = label.source(); source.file != nullptr) {
    out.setFile(source.file);
    out.setLine(source.line);
  }
  if (!label.has_tags()) return;
  const ProfilingMeasurements::OperationTags given = label.tags();
  if (given.size) out.setSize(*given.size);
  auto tags = out.initTags(given.tags.size());
  for (unsigned i = 0; i < tags.size(); ++i) {
    const auto& [name, value] = given.tags[i];
    tags[i].setName(to_wire(std::string_view(name)));
    if (const auto* integer = std::get_if<std::int64_t>(&value)) tags[i].setInteger(*integer);
    if (const auto* real = std::get_if<double>(&value)) tags[i].setReal(*real);
    if (const auto* text = std::get_if<std::string>(&value))
      tags[i].setText(to_wire(std::string_view(*text)));
  }
}

OperationLabel read_label(messages::Label::Reader in) {
  std::vector<Tag> tags;
  for (const messages::Label::Tag::Reader tag : in.getTags()) {
    const std::string_view name = text_from_wire(tag.getName());
    if (tag.isInteger()) tags.emplace_back(name, tag.getInteger());
    if (tag.isReal()) tags.emplace_back(name, tag.getReal());
    if (tag.isText()) tags.emplace_back(name, text_from_wire(tag.getText()));
  }
  return OperationLabel({in.hasFile() ? in.getFile().cStr() : nullptr, in.getLine()}, in.getSize(), tags);
}

}  // namespace debrief::detail
