// What only large recordings reach: packed blocks, several batches and threads, and events with many inputs.
#include <random>
#include <thread>

#include "analysis/rows.h"

namespace {

struct MixedRow {
  bool operator==(const MixedRow&) const = default;

  Timestamp time = 0;
  std::uint64_t key = 0;
  analysis::Index index = 0;
  int priority = 0;
  analysis::Via via = analysis::Via::LAUNCH;
};
using MixedRows = analysis::PackedRows<MixedRow, &MixedRow::time, &MixedRow::key, &MixedRow::index,
                                       &MixedRow::priority, &MixedRow::via>;
static_assert(std::ranges::random_access_range<MixedRows>);

constexpr Timestamp chain_length = 12'000;

/// A chain of tasks of 1 ms on two processors in turn. The file has those of each processor together.
std::string long_chain(Script& script) {
  std::vector<EventId> events(chain_length + 1);
  std::generate(events.begin() + 1, events.end(), [&] { return script.new_event(); });
  for (const std::uint32_t cpu : {1U, 0U}) {
    for (Timestamp i = cpu; i < chain_length; i += 2) {
      const auto place = static_cast<std::size_t>(i);
      script.add({.name = "link",
                  .cpu = cpu,
                  .ready = i,
                  .start = i,
                  .end = i + 1,
                  .after = events[place],
                  .event = events[place + 1]});
    }
  }
  return script.finish();
}

}  // namespace

TEST_CASE("packed rows give back every value, whatever its range") {
  std::mt19937_64 random(19);
  std::vector<MixedRow> plain;
  MixedRows packed;
  for (unsigned bits = 0; bits <= 64; ++bits) {
    const std::uint64_t least = random();
    const auto next = [&] { return least + (bits == 0 ? 0 : random() >> (64 - bits)); };
    for (int row = 0; row < 256 + (bits == 64 ? 7 : 0); ++row) {
      plain.push_back({static_cast<Timestamp>(next()), next(), static_cast<analysis::Index>(next()),
                       static_cast<int>(next()), static_cast<analysis::Via>(next())});
      packed.push_back(plain.back());
    }
  }
  packed.replace_back(plain.back() = {analysis::never, UINT64_MAX, analysis::none, INT32_MIN});
  CHECK(std::ranges::equal(packed, plain));
  CHECK_THROWS_AS(packed.at(plain.size()), std::out_of_range);

  const auto change = [](MixedRow& row) { row.time = row.key % 2 == 0 ? analysis::never : INT64_MAX; };
  std::ranges::for_each(plain, change);
  packed.change_each(change);
  CHECK(std::ranges::equal(packed, plain));
}

TEST_CASE("a recording of many batches loads in order, and its figures are exact") {
  Script script;
  const std::string file = long_chain(script);
  bool is_on_this_thread = true;
  const auto check_thread = [&, own = std::this_thread::get_id()](double /*fraction*/) {
    is_on_this_thread = is_on_this_thread && std::this_thread::get_id() == own;
  };
  const auto profile = analysis::load_profile(file, {.progress = check_thread});
  CHECK(is_on_this_thread);
  std::vector<analysis::EventKey> in_file;
  RecordingReader(file).read([&](const ProfilingResponse& response) {
    in_file.push_back(response.at<OperationFinishEvent>().finish_event.id);
  });
  CHECK(std::ranges::equal(profile->operations, in_file, {}, &analysis::Operation::event));

  const analysis::Summary summary = analysis::summarize(*profile);
  CHECK(summary.operations == chain_length);
  CHECK(summary.utilisation == 0.5);
  const analysis::Graph graph(profile);
  CHECK(analysis::find_parallelism(graph)->span == chain_length * 1ms);
  const auto findings = analysis::find_findings(graph, summary, analysis::find_critical_path(graph),
                                                analysis::Predictor(graph));
  REQUIRE(findings.size() == 1);
  CHECK(findings[0].cause == analysis::Finding::DEPENDENCY_CHAIN);
  CHECK(findings[0].cost == chain_length * 1ms / 2);
  CHECK(findings[0].predicted_gain == chain_length * 1ms / 2);

  const auto stop_late = [](double fraction) {
    if (fraction > 0.7) throw std::range_error("enough");
  };
  CHECK_REFUSED(analysis::load_profile(file, {.progress = stop_late}), std::range_error, "enough");
}

TEST_CASE("a prediction waits for every input of a merge, however many it has") {
  const Timestamp inputs = GENERATE(254, 255, 256, 600);
  Script script;
  const EventId merged = script.new_event();
  for (Timestamp i = 0; i < inputs; ++i) {
    const EventId input = script.add({.name = "input",
                                      .start = i,
                                      .end = i + 1,
                                      .placement = ProcessorId::make(0, ProcessorKind::CPU, 0)});
    script.link({.kind = EventLink::MERGE, .event = merged, .after = input});
  }
  script.add(
      {.name = "last", .cpu = 1, .ready = inputs, .start = inputs, .end = inputs + 10, .after = merged});
  const analysis::Predictor predictor{analysis::Graph(analysis::load_profile(script.finish()))};
  CHECK(predictor.predict() == (inputs + 10) * 1ms);
}
