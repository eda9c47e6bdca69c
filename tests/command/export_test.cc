// The exports, read back by the rules of their readers.
#include <set>
#if DEBRIEF_HAS_PERFETTO
#include <protozero/pbf_reader.hpp>
#endif

#include "command/command.h"
#include "command/script.h"
#include "support/harness.h"

namespace {

struct Trace {
  struct Slice {
    std::string name;
    std::uint64_t lane;
    Timestamp from;
    Timestamp to;
  };

  std::multiset<std::string> spans() const {
    std::multiset<std::string> all;
    for (const Slice& each : slices)
      all.insert(each.name + ' ' + std::to_string(each.from / ms) + '-' + std::to_string(each.to / ms));
    return all;
  }
  std::multiset<std::string> arrows() const {
    std::multiset<std::string> all;
    for (const auto& [id, ends] : arrow_ends) all.insert(ends[0] + '>' + ends[1]);
    return all;
  }

  std::vector<Slice> slices;
  std::map<std::uint64_t, std::array<std::string, 2>> arrow_ends;
  std::map<std::string, std::vector<double>> counters;
};

#if DEBRIEF_HAS_PERFETTO
#define EACH_TRACE_FORMAT() GENERATE("perfetto", "chrome")

struct Packet {
  Timestamp time = 0;
  int type = 0;
  std::uint64_t track = 0;
  std::string name;
  double value = 0;
  std::array<std::vector<std::uint64_t>, 2> flows;
};

void read_event(protozero::pbf_reader in, Packet& packet) {
  while (in.next()) {
    switch (in.tag()) {
      case 9:
        packet.type = in.get_enum();
        break;
      case 11:
        packet.track = in.get_uint64();
        break;
      case 23:
        packet.name = in.get_string();
        break;
      case 44:
        packet.value = in.get_double();
        break;
      case 47:
      case 48:
        packet.flows.at(in.tag() - 47).push_back(in.get_fixed64());
        break;
      default:
        in.skip();
    }
  }
}

/// Events are sorted by time, ties stay in order, and an end closes the latest slice that is open.
Trace read_perfetto(const std::string& bytes) {
  std::vector<Packet> events;
  std::map<std::uint64_t, std::string> tracks;
  for (protozero::pbf_reader file(bytes); file.next(1);) {
    const protozero::pbf_reader whole = file.get_message();
    Packet packet;
    REQUIRE(protozero::pbf_reader(whole).next(10));
    if (auto in = whole; in.next(8)) packet.time = in.get_int64();
    if (auto in = whole; in.next(11)) read_event(in.get_message(), events.emplace_back(packet));
    if (auto in = whole; in.next(60)) {
      protozero::pbf_reader track = in.get_message();
      std::string& name = tracks[track.next(1) ? track.get_uint64() : 0];
      if (track.next(2)) name = track.get_string();
    }
  }
  std::ranges::stable_sort(events, {}, &Packet::time);
  Trace trace;
  std::map<std::uint64_t, std::vector<std::size_t>> open;
  for (const Packet& event : events) {
    if (event.type == 4) trace.counters[tracks.at(event.track)].push_back(event.value);
    if (event.type == 1) {
      open[event.track].push_back(trace.slices.size());
      trace.slices.push_back({event.name, event.track, event.time, -ms});
    }
    if (event.type == 2) {
      REQUIRE(!open[event.track].empty());
      trace.slices[open[event.track].back()].to = event.time;
      open[event.track].pop_back();
    }
    for (const std::uint64_t id : event.flows[0]) trace.arrow_ends[id][0] = event.name;
    for (const std::uint64_t id : event.flows[1]) trace.arrow_ends.at(id)[1] = event.name;
  }
  return trace;
}
#else
#define EACH_TRACE_FORMAT() "chrome"
#endif

/// Slices of a thread must nest, and an arrow's end belongs to the latest slice that holds its time.
Trace read_chrome(const std::string& text) {
  const auto time = [](const Json& micros) { return Timestamp{std::llround(micros.get<double>() * 1000)}; };
  Trace trace;
  const Json file = Json::parse(text);
  for (const Json& event : file["traceEvents"]) {
    if (event["ph"] == "C") trace.counters[event["name"]].push_back(event["args"].front());
    if (event["ph"] == "X") {
      const Trace::Slice slice{event["name"], event["tid"], time(event["ts"]),
                               time(event["ts"]) + time(event["dur"])};
      REQUIRE(std::ranges::none_of(trace.slices, [&](const Trace::Slice& other) {
        return other.lane == slice.lane && slice.from < other.to && other.to < slice.to;
      }));
      trace.slices.push_back(slice);
    }
    if (event["ph"] != "s" && event["ph"] != "f") continue;
    for (const Trace::Slice& slice : trace.slices) {
      if (slice.lane == event["tid"] && slice.from <= time(event["ts"]) && time(event["ts"]) <= slice.to)
        trace.arrow_ends[event["id"]].at(event["ph"] == "s" ? 0 : 1) = slice.name;
    }
  }
  return trace;
}

Trace exported(const std::string& format, std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), {"export", "--format", format, "-o", "-"});
#if DEBRIEF_HAS_PERFETTO
  if (format == "perfetto") return read_perfetto(printed_by(arguments));
#endif
  return read_chrome(printed_by(arguments));
}

using TextSet = std::multiset<std::string>;

}  // namespace

TEST_CASE("a trace has each operation, an arrow for each dependency, and counters") {
  const std::string format = EACH_TRACE_FORMAT();
  Script script;
  script.add_instance(MemoryId::make(0, MemoryKind::SYSTEM, 0), 4096, 5, 20);
  const std::string file = diamond(script);
  const Trace trace = exported(format, {file});
  CHECK(trace.spans() == TextSet{"first 0-10", "short 10-15", "long 10-40", "last 42-52"});
  CHECK(trace.arrows() == TextSet{"first>short", "first>long", "short>last", "long>last"});
  CHECK(trace.counters.at("flops") == std::vector{6.0});
  CHECK(trace.counters.at(report_on(file)["memories"][0]["name"]) == std::vector{4096.0, 0.0});
  CHECK(std::ranges::max(trace.counters.at("busy processors")) == 2);

  const Trace part = exported(format, {file, "--from", "20ms", "--to", "0.05s"});
  CHECK(part.spans() == TextSet{"long 10-40", "last 42-52"});
  CHECK(part.arrows() == TextSet{"long>last"});
}

TEST_CASE("tasks that take turns on one processor keep their durations in a trace") {
  const std::string format = EACH_TRACE_FORMAT();
  Script script(1);
  const EventId signal = script.new_event();
  const EventId one = script.add({.name = "one", .end = 30, .waits = {{10, 15, 20, signal}}});
  const EventId two = script.add({.name = "two", .start = 10, .end = 40, .waits = {{20, 30, 30, one}}});
  script.link({EventLink::TRIGGER, signal, {}, two, 15});
  script.add({"instant", 0, 0, 0, 40, 40});
  script.add({"next", 0, 0, 0, 40, 45});
  const Trace trace = exported(format, {script.finish()});
  CHECK(trace.spans() == TextSet{"one 0-30", "blocked 10-20", "resumed 20-20", "two 10-40", "blocked 20-30",
                                 "resumed 30-30", "instant 40-40", "next 40-45"});
  CHECK(trace.arrows() == TextSet{"two>resumed", "one>resumed"});
}

TEST_CASE("past 64 inputs, only the first to follow a merge gets an arrow from each") {
  const std::size_t inputs = GENERATE(64, 65);
  Script script;
  const EventId merged = script.new_event();
  Timestamp now = 0;
  const auto add = [&](const std::string& name, EventId after) {
    now += 2;
    return script.add({name, 0, 0, now, now, now + 1, after});
  };
  for (std::size_t i = 0; i < inputs; ++i) script.link({EventLink::MERGE, merged, add("input", {})});
  add("first", merged);
  add("second", merged);
  const TextSet arrows = exported("chrome", {script.finish()}).arrows();
  CHECK(arrows.count("input>first") == inputs);
  CHECK(arrows.count("input>second") == (inputs == 64 ? 64 : 1));
}

TEST_CASE("a thread's regions have 256 lanes in a trace, and the export says what did not fit") {
  const Timestamp calls = GENERATE(256, 257);
  Script script;
  const Timestamp now = Clock::now();
  for (Timestamp i = 0; i < calls; ++i) Region("overlapping").log(now + i * 1000, now + ms + i * 1000);
  const Outcome outcome = debrief_command({"export", script.finish(), "--format", "chrome", "-o", "-"});
  CHECK(read_chrome(outcome.out).slices.size() == 256);
  CHECK((outcome.errors.find("left out 1 span") != std::string::npos) == (calls == 257));
}

TEST_CASE("regions nest 500 deep in a trace, and the export says what did not fit") {
  const int calls = GENERATE(500, 501);
  Script script;
  const Region nested("nested");
  for (int i = 0; i < calls; ++i) nested.begin();
  for (const Timestamp entered = Clock::now(); Clock::now() == entered;) continue;  // No call is empty.
  for (int i = 0; i < calls; ++i) nested.end();
  const Outcome outcome = debrief_command({"export", script.finish(), "--format", "chrome", "-o", "-"});
  CHECK(read_chrome(outcome.out).slices.size() == 500);
  CHECK((outcome.errors.find("left out 1 span") != std::string::npos) == (calls == 501));
}

TEST_CASE("a real wait gets an arrow from what ended it") {
  const Scratch scratch;
  {
    Runtime runtime({.cpus = 1, .record = scratch / "file"});
    runtime.cpu(0).spawn("parent", [&] { runtime.cpu(0).spawn("child", [] {}).wait(); });
  }
  CHECK(exported(EACH_TRACE_FORMAT(), {scratch / "file"}).arrows() == TextSet{"child>resumed"});
}

TEST_CASE("a trace has regions, point events and samples") {
  const std::string format = EACH_TRACE_FORMAT();
  Script script;
  const Timestamp start = Clock::now();
  Region("early").log(start, start + 1000 * ms);
  Region("late").log(start + 500 * ms, start + 2000 * ms);
  {
    DEBRIEF_REGION("outer");
    DEBRIEF_REGION("inner");
    Region("tick").mark();
    Region("level").sample(2.5);
  }
  const Trace trace = exported(format, {script.finish()});
  const auto slice = [&](const char* name) {
    return *std::ranges::find(trace.slices, name, &Trace::Slice::name);
  };
  REQUIRE(trace.slices.size() == 5);
  CHECK((trace.spans().contains("early 0-1000") && trace.spans().contains("late 500-2000")));
  CHECK((slice("outer").lane == slice("inner").lane && slice("outer").from <= slice("inner").from &&
         slice("inner").to <= slice("outer").to));
  CHECK(slice("tick").from == slice("tick").to);
  CHECK(trace.counters.at("level") == std::vector{2.5});
}

TEST_CASE("a CSV file has a row for each operation, with its cause") {
  Script script;
  const std::string text = printed_by({"export", diamond(script), "--format", "CSV", "-o", "-"});
  CHECK(std::ranges::count(text, '\n') == 5);
  CHECK_THAT(
      text,
      mentions(
          "\"last\",task,\"cpu 0\",0x5,,0x4,0x3,merge,0,40000000,42000000,52000000,52000000,0,,1,,\r\n"));
}

TEST_CASE("names stay text in every output") {
  const std::string given = "=a,\"b\"\n</script><!--\x1b[2J\xff";
  const std::string valid = "=a,\"b\"\n</script><!--\x1b[2J\uFFFD";
  Script script;
  const OperationStatus status{OperationStatus::TERMINATED_EARLY, 1,
                               ByteArray(detail::bytes_of(std::string_view(given)))};
  script.add({.name = given, .end = 1, .status = status, .numbers = {{{given, 1}}}});
  const std::string file = script.finish();

  CHECK(report_on(file)["kinds"][0]["name"] == valid);
  CHECK(Json::parse(printed_by({"dump", file}))["OperationIdentity"]["name"] == valid);
  CHECK(exported(EACH_TRACE_FORMAT(), {file}).slices.at(0).name == valid);
  CHECK_THAT(printed_by({"export", file, "-f", "csv", "-o", "-"}),
             mentions("\r\n\"'=a,\"\"b\"\"\n</script><!--\x1b[2J\uFFFD\",task,") && !mentions("\xff"));
  for (const std::string& text : {printed_by({"report", file}), printed_by({"diff", file, file})})
    CHECK_THAT(text, mentions("=a,") && !mentions("\n</script>") && !mentions("\x1b") && !mentions("\xff"));
  CHECK_THAT(printed_by({"report", file, "--html", "-"}), !mentions("</script><!--"));
}

TEST_CASE("an export that cannot be written fails, and never overwrites its recording") {
  Script script;
  const std::string file = diamond(script);
  const Outcome full = debrief_command({"export", file, "-f", "chrome", "-o", "/dev/full"});
  CHECK(full.code == 1);
  CHECK_THAT(full.errors, mentions("No space left"));
  CHECK(debrief_command({"export", file, "-f", "csv", "-o", file}).code == 1);
  CHECK(debrief_command({"report", file, "--html", file}).code == 1);
  Script other;
  CHECK(debrief_command({"report", diamond(other), "--html", file}).code == 1);
  CHECK(report_on(file)["operations"] == 4);
  CHECK(debrief_command({"export", file, "-f", "xml", "-o", "-"}).code == 2);
}
