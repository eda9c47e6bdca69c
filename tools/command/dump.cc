// `debrief dump`. The keys are the names of the C++ structs and their members.
#include <debrief/profiling/recording.h>
#include <fmt/format.h>
#include <unistd.h>

#include <nlohmann/json.hpp>

#include "commands.h"
#include "common/response_json.h"
#include "output/progress.h"
#include "output/text.h"

using namespace debrief;
using namespace debrief::ProfilingMeasurements;

namespace {

using Json = nlohmann::ordered_json;

/// As text, since many readers hold a number in 53 bits.
struct Hexadecimal {
  static Json id(std::uint64_t value) { return fmt::format("{:#x}", value); }
  static Json bytes(ByteSpan bytes) {
    std::string text;
    for (const std::byte byte : bytes) text += fmt::format("{:02x}", static_cast<unsigned>(byte));
    return text;
  }
};
using DumpConverter = response_json::Converter<Hexadecimal>;

Json of(const RegionEvent& event) {
  std::vector<std::string_view> regions;
  const RegionPath* root = event.path;
  for (; root->parent != nullptr; root = root->parent) regions.insert(regions.begin(), root->name);
  const bool is_message = event.kind == RegionEvent::SEND || event.kind == RegionEvent::RECEIVE;
  return {
      {"kind", DumpConverter::name_of(event.kind, {"SPAN", "MARK", "SAMPLE", "COUNT", "SEND", "RECEIVE"})},
      {"name", event.path->name},
      {"regions", regions},
      {"task", root->name},
      {"thread", root->thread},
      {"processor", DumpConverter::of(root->processor)},
      {"start", event.start},
      {"end", event.end},
      {"value", event.kind != RegionEvent::SPAN ? Json(event.value) : Json()},
      {"peer", is_message ? Json(event.peer) : Json()},
      {"tag", is_message ? Json(event.tag) : Json()}};
}

/// The recorder that the present responses come from.
struct DumpedRecorder {
  void update(const RecordedProcess& process) {
    if (job != process.job || node != process.node) lane_names.clear();
    job = process.job;
    node = process.node;
    for (const RecordedLane& lane : process.lanes) lane_names.try_emplace(lane.id, lane.name);
  }

  std::uint64_t job = 0;
  NodeId node = 0;
  std::map<ProcessorId, std::string> lane_names;
};

Json of(const ProfilingResponse& response, const DumpedRecorder& recorder) {
  Json out{{"job", Hexadecimal::id(recorder.job)},
           {"node", response.node()},
           {"clock_error", response.clock_error().count()}};
  if (const auto usage = response.get<OperationProcessorUsage>();
      usage && recorder.lane_names.contains(usage->proc))
    out["lane"] = recorder.lane_names.at(usage->proc);
  DumpConverter::add_contents(response, out);
  return out;
}

}  // namespace

int dump(const std::string& file) {
  RecordingReader reader(file);
  std::optional<Progress> progress;
  if (isatty(STDOUT_FILENO) == 0) progress.emplace("reading");
  DumpedRecorder recorder;
  std::uint64_t malformed = 0;
  const auto print_line = [](const Json& line) {
    fmt::print("{}\n", line.dump(-1, ' ', false, Json::error_handler_t::replace));
  };
  const auto print_region = [&](const RegionEvent& event) {
    print_line({{"job", Hexadecimal::id(recorder.job)}, {"node", recorder.node}, {"RegionEvent", of(event)}});
  };
  const auto print = [&](const ProfilingResponse& response) {
    try {
      print_line(of(response, recorder));
    } catch (const DecodeError&) {
      ++malformed;
    }
  };
  const auto begin = [&](const RecordedProcess& process) {
    recorder.update(process);
    if (progress) progress->show(reader.fraction_read());
  };
  reader.read({.response = print, .region = print_region, .process = begin});
  progress.reset();
  for (const std::string& gap : reader.gaps()) say("the recording is incomplete: " + gap);
  if (malformed != 0) say(fmt::format("{} of the responses are malformed", malformed));
  return reader.is_damaged() || malformed != 0 ? EXIT_DAMAGED : 0;
}
