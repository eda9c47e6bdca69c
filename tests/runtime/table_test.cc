// Holds the runtime to the table in docs/measurements.md.
#include <fstream>
#include <map>
#include <regex>

#include "support/instances.h"

namespace {

enum TableKind { TASK, TRANSFER, PHASE, SUBGRAPH, INSTANCE };
enum Outcome { SUCCEEDED, FAILED, NEVER_STARTED };

/// For each id, a letter for each outcome of each kind.
std::map<int, std::string> published_table() {
  const std::regex row(R"(\| (\d+)(?: to (\d+))? \|[^|]+\|((?: `[A-Z]{3}` \|){5}))");
  std::map<int, std::string> table;
  std::ifstream manual(DEBRIEF_SOURCES "/docs/measurements.md");
  std::smatch found;
  for (std::string line; std::getline(manual, line);) {
    if (!std::regex_match(line, found, row)) continue;
    for (int id = std::stoi(found[1]); id <= std::stoi(found[found[2].matched ? 2 : 1]); ++id)
      table[id] = std::regex_replace(found[3].str(), std::regex("[^A-Z]"), "");
  }
  return table;
}

char letter_for(const ProfilingResponse& response, ProfilingMeasurementID id) {
  if (response.has_measurement(id)) return 'P';
  const Absence absence = response.why_absent(id);
  CHECK(absence.explanation.size() > 10);
  return std::string_view("?ARU!").at(static_cast<std::size_t>(absence.reason));
}

char expected_letter(char published, ProfilingMeasurementID id, bool is_step) {
  if (published == 'S') return is_step ? 'P' : 'A';
  if (published != 'C') return published;
  char letter = 'U';
  for (const CounterEvent& event : counter_events_of(id)) {
    if (is_counted(event.status)) return 'P';
    if (event.status == CountStatus::NOT_PERMITTED) letter = '!';
  }
  return letter;
}

void check_column(const ProfilingResponse& response, TableKind kind, Outcome outcome, bool is_step = false) {
  static const std::map<int, std::string> table = published_table();
  for (const ProfilingMeasurementID id : Collector::all_ids()) {
    CAPTURE(kind, outcome, is_step, measurement_name(id));
    REQUIRE(table.contains(id));
    const char published = table.at(id).at(3 * kind + outcome);
    const char letter = letter_for(response, id);
    if (published == 'T' && letter == 'R') continue;
    CHECK(letter == expected_letter(published == 'T' ? 'P' : published, id, is_step));
  }
}

struct TableFixture {
  TableFixture() { poisoned.cancel(); }

  Event precondition() const { return outcome == NEVER_STARTED ? Event(poisoned) : Event(); }
  auto body() const {
    return [fails = outcome == FAILED] {
      this_task::add_number("rows", 1);
      if (fails) throw std::runtime_error("as planned");
    };
  }

  /// Checks the operation as it is launched by itself, and as a step of a subgraph.
  template <class Launch, class Add>
  void check_both_ways(TableKind kind, Launch&& launch, Add&& add_step) {
    launch(LaunchOptions{requests, precondition()});
    check_column(collector.only(), kind, outcome);
    SubgraphDefinition definition;
    add_step(definition, StepOptions{requests});
    Subgraph("outer", definition).instantiate({.after = precondition()});
    check_column(collector.only(), kind, outcome, true);
  }

  const CapturedStderr errors;
  const Outcome outcome = GENERATE(SUCCEEDED, FAILED, NEVER_STARTED);
  Runtime runtime{{.cpus = 2, .memory_size = 1024}};
  Collector collector{runtime};
  const ProfilingRequestSet requests = collector.everything();
  const UserEvent poisoned = UserEvent::create();
};

}  // namespace

TEST_CASE_METHOD(TableFixture, "the published table holds for a task") {
  check_both_ways(
      TASK, [&](const LaunchOptions& options) { runtime.cpus().spawn("task", body(), options); },
      [&](auto& definition, const StepOptions& options) {
        definition.add_task(runtime.cpus(), "task", body(), options);
      });
}

TEST_CASE_METHOD(TableFixture, "the published table holds for a copy and for a fill") {
  const RegionInstance source = instance_of<int>(runtime.memory(), {1, 2});
  const RegionInstance target = instance_of<int>(runtime.memory(), {0, 0});
  const Rect domain = Rect::of_size(outcome == FAILED ? 3 : 2);
  for (const Transfer& transfer :
       {Transfer(domain).copy({source, 0}, {target, 0}), Transfer(domain).fill({target, 0}, 7)}) {
    check_both_ways(
        TRANSFER, [&](const LaunchOptions& options) { transfer.launch("transfer", options); },
        [&](auto& definition, const StepOptions& options) {
          definition.add_transfer("transfer", transfer, options);
        });
  }
}

TEST_CASE_METHOD(TableFixture, "the published table holds for a barrier's phase") {
  const Barrier phase = Barrier::create("barrier", 1);
  phase.add_requests(requests);
  if (outcome != NEVER_STARTED) phase.arrive(1, outcome == FAILED ? Event(poisoned) : Event());
  phase.destroy();
  check_column(collector.only(), PHASE, outcome);
}

TEST_CASE_METHOD(TableFixture, "the published table holds for an instantiation") {
  SubgraphDefinition inner;
  inner.add_task(runtime.cpus(), "task", body());
  const Subgraph subgraph("inner", inner);
  check_both_ways(
      SUBGRAPH, [&](const LaunchOptions& options) { subgraph.instantiate(options); },
      [&](auto& definition, const StepOptions& options) { definition.add_subgraph(subgraph, options); });
}

TEST_CASE_METHOD(TableFixture, "the published table holds for an instance") {
  const InstanceLayout layout{Rect::of_size(outcome == FAILED ? 2048 : 8), {Field::of<char>(0)}};
  runtime.memory().create_instance("instance", layout, {requests, precondition()}).destroy();
  check_column(collector.only(), INSTANCE, outcome);
}
