#include "recording/running_codec.h"

#include "measurements/launch.h"

namespace debrief::detail {
namespace {

void write_launch(wire::Launch::Builder out, const pm::OperationLaunch& launch) {
  if (!launch.file.empty()) out.setFile(to_wire(launch.file));
  out.setLine(launch.line);
  out.setPriority(launch.priority);
  out.setPlacement(launch.placement.id);
  out.setIsShare(launch.is_share);
}

void write_tags(wire::Tags::Builder out, const pm::OperationTags& given) {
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

OperationKind kind_of(wire::Running::Reader in) {
  if (in.getCallback() != 0) return OperationKind::CALLBACK;
  return in.getIsTransfer() ? OperationKind::TRANSFER : OperationKind::TASK;
}

}  // namespace

void write_callbacks(wire::Chunk::Builder chunk, const std::vector<RecordedCallback>& calls) {
  auto list = chunk.initCallbacks(wire_size(calls));
  for (unsigned i = 0; const RecordedCallback& call : calls) {
    auto out = list[i++];
    out.setId(call.id);
    out.setName(to_wire(bytes_of(std::string_view(call.name))));
    out.setSubject(call.subject.id);
    out.setProcessor(call.processor.id);
    out.setPlacement(call.placement.id);
    out.setPriority(call.priority);
    out.setQueued(call.queued);
    out.setStart(call.start);
    out.setEnd(call.end);
  }
}

std::vector<RecordedCallback> read_callbacks(wire::Chunk::Reader chunk, MessageView& view) {
  return view.to_vector(chunk.getCallbacks(), [](wire::Callback::Reader in) {
    return RecordedCallback{.id = in.getId(),
                            .name = read_text(in.getName()),
                            .subject = {in.getSubject()},
                            .processor = {{in.getProcessor()}},
                            .placement = {{in.getPlacement()}},
                            .priority = in.getPriority(),
                            .queued = in.getQueued(),
                            .start = in.getStart(),
                            .end = in.getEnd()};
  });
}

void write_running(wire::Chunk::Builder chunk, const RunningList& list) {
  chunk.setRunningTime(list.time);
  auto rows = chunk.initRunning(wire_size(list.operations));
  for (unsigned i = 0; const RunningOperation& each : list.operations) {
    auto out = rows[i++];
    out.setEvent(each.event.id);
    out.setCallback(each.callback);
    out.setName(to_wire(bytes_of(std::string_view(each.name))));
    out.setProcessor(each.processor.id);
    write_launch(out.initLaunch(), each.launch);
    write_tags(out.initTags(), each.tags);
    out.setCreator(each.creator.id);
    out.setPrecondition(each.precondition.id);
    out.setCreateTime(each.create_time);
    out.setReadyTime(each.ready_time);
    out.setStartTime(each.start_time);
    out.setBlockedSince(each.blocked_since);
    out.setIsTransfer(each.kind == OperationKind::TRANSFER);
  }
}

RunningList read_running(wire::Chunk::Reader chunk, MessageView& view) {
  return {chunk.getRunningTime(), view.to_vector(chunk.getRunning(), [&view](wire::Running::Reader in) {
            return RunningOperation{.event = {in.getEvent()},
                                    .callback = in.getCallback(),
                                    .name = read_text(in.getName()),
                                    .processor = {{in.getProcessor()}},
                                    .launch = read_launch(in.getLaunch()),
                                    .tags = read_tags(in.getTags(), view),
                                    .creator = {in.getCreator()},
                                    .precondition = {in.getPrecondition()},
                                    .create_time = in.getCreateTime(),
                                    .ready_time = in.getReadyTime(),
                                    .start_time = in.getStartTime(),
                                    .blocked_since = in.getBlockedSince(),
                                    .kind = kind_of(in)};
          })};
}

}  // namespace debrief::detail
