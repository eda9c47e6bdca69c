// Writes the fuzzers' first inputs into a folder for each. usage: fuzz-seeds RECORDING...
#include <debrief/debrief.h>
#include <zstd.h>

#include <filesystem>
#include <fstream>
#include <iostream>
#include <set>
#include <sstream>

#include "chunk_mark.h"

using namespace debrief;
using namespace debrief::ProfilingMeasurements;
using namespace std::string_view_literals;

namespace {

void add_seed(const std::string& fuzzer, std::string_view seed) {
  std::filesystem::create_directory(fuzzer);
  std::ofstream(fuzzer + '/' + std::to_string(std::hash<std::string_view>()(seed)), std::ios::binary) << seed;
}

void add_seed(const std::string& fuzzer, ByteSpan seed) {
  add_seed(fuzzer, {reinterpret_cast<const char*>(seed.data()), seed.size()});
}

/// One of each size is enough.
void add_response(const ProfilingResponse& response) {
  static std::set<std::size_t> sizes;
  if (sizes.insert(response.bytes().size()).second) add_seed("responses", response.bytes());
}

void run_one_of_everything(const std::string& recording) {
  Runtime runtime({.cpus = 2, .record = recording, .record_counters = "perf::PAGE-FAULTS", .profile = "all"});
  const Callback callback = runtime.register_callback("seed", add_response);
  ProfilingRequestSet requests;
  ProfilingRequest& request =
      requests.add_request(runtime.utility(), callback).add_counters("perf::PAGE-FAULTS");
  for (int id = 0; id < 30; ++id)
    request.add_measurements(std::array{ProfilingMeasurementID(id), ProfilingMeasurementID(1000 + id)});
  requests.add_request(runtime.utility(), callback)
      .add_measurement<OperationTimeline>()
      .add_user_data("payload"sv)
      .only_if_slower_than(Duration(1));
  add_seed("requests", request.serialize());
  add_seed("requests", requests.serialize());

  const UserEvent gate = UserEvent::create();
  const Barrier phase = Barrier::create("phase", 1);
  phase.add_requests(requests);
  const Rect points = Rect::of_size(8);
  const RegionInstance data =
      runtime.memory().create_instance("data", {points, {Field::of<int>(0), Field::of<int>(1)}}, {requests});
  const auto work = [=] {
    DEBRIEF_REGION("outer", "io");
    DEBRIEF_REGION("inner");
    Region("sample").sample(2);
    Region("logged").log(Clock::now(), Clock::now() + 10);
    trace_send(1, 0, 8);
    this_task::add_number("number", 1);
    gate.wait();
  };
  const Event worked = runtime.cpu(0).spawn("work", work, {requests});
  const Event failed =
      runtime.cpu(0).spawn("fail", [=] { gate.trigger(), this_task::report_fault(1, "why"); }, {requests});
  runtime.cpus().spawn("never", [] {}, {requests, failed});
  SubgraphDefinition definition;
  const Step fill = definition.add_transfer("fill", Transfer(points).fill({data, 0}, 1), {requests});
  definition.add_transfer("copy", Transfer(points).copy({data, 0}, {data, 1}), {requests, {fill}});
  phase.arrive(1,
               Subgraph("graph", definition).instantiate({requests, Event::merge({worked, data.ready()})}));
  data.destroy(phase);
  runtime.drain();
}

void add_recording(const std::string& path) {
  constexpr std::size_t header_bytes = 20;
  constexpr std::size_t largest_seed = 16'000;
  RecordingReader(path).read(add_response);
  const std::string file = (std::ostringstream() << std::ifstream(path, std::ios::binary).rdbuf()).str();
  std::string chunks;
  for (std::string_view rest = file; !rest.empty();) {
    rest.remove_prefix(header_bytes);
    const std::size_t size = ZSTD_findFrameCompressedSize(rest.data(), rest.size());
    std::string chunk(largest_seed, '\0');
    const std::size_t unpacked = ZSTD_decompress(chunk.data(), chunk.size(), rest.data(), size);
    if (ZSTD_isError(unpacked) == 0 && chunks.size() + unpacked < largest_seed)
      chunks.append(chunk, 0, unpacked).append(chunk_mark);
    rest.remove_prefix(size);
  }
  for (char subcommand = 0; subcommand < 10; ++subcommand) add_seed("recordings", subcommand + chunks);
  add_seed("recordings", '\5' + file.substr(0, largest_seed));
}

void add_learnt_from(const std::string& recording) {
  CostModel model;
  LiveStatistics statistics;
  model.add_recording(recording);
  for (int size = 1; size < 100; size += 9) model.add("work", size, Duration(100 * size));
  model.save("seed.json");
  add_seed("models", (std::ostringstream() << std::ifstream("seed.json").rdbuf()).str());
  RecordingReader(recording).read([&](const ProfilingResponse& response) { statistics.add(response); });
  add_seed("models", statistics.whole().serialize());
}

}  // namespace

int main(int argc, char** argv) try {
  run_one_of_everything("seed.debrief");
  add_recording("seed.debrief");
  for (const char* recording : std::span(argv, static_cast<std::size_t>(argc)).subspan(1))
    add_recording(recording);
  add_learnt_from("seed.debrief");
  add_seed("frames", "\5\0\0\0\0\0\0\0hello\0\0\0\0\0\0\0\1\0\0\0\0\0\0\0\2\0\0\0"sv);
  add_seed("frames", "\21\0\0\0\3\0\0\0the key.\11\0\0\0\0\0\0\0t\0\0\0\0\0\0\0he block"sv);
} catch (const std::exception& error) {
  std::cerr << "fuzz-seeds: " << error.what() << '\n';
  return 1;
}
