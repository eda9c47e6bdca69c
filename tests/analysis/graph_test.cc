// Causes, dependencies, the critical path and the span. tests/command follows the routes of real runs.
#include <future>

#include "analysis/rows.h"

TEST_CASE("a graph gives the path and the span, and keeps its profile alive") {
  Script script;
  const analysis::Graph graph(analysis::load_profile(diamond(script)));
  CHECK(names_on_path(graph) == "first long last");
  const analysis::CriticalPath path = analysis::find_critical_path(graph).value();
  CHECK((path.length == 52ms && path.running == 50ms && path.queued == 2ms));
  CHECK(graph.profile().kinds[path.kinds.at(0).kind].name == "long");
  CHECK(path.longest_steps(2) == std::vector<analysis::Index>{1, 2});
  CHECK(path.operations_on_it(graph.profile()) == std::vector{true, false, true, true});
  CHECK(analysis::warnings_about(path).empty());
  const analysis::Parallelism parallelism = analysis::find_parallelism(graph).value();
  CHECK((parallelism.work == 55ms && parallelism.span == 50ms && parallelism.average == 1.1));
}

TEST_CASE("a graph names causes, and lists dependencies through merges") {
  Script script;
  const analysis::Graph graph(analysis::load_profile(diamond(script)));
  const analysis::Profile& profile = graph.profile();
  const analysis::Cause cause = graph.cause_of_start(operation_named(profile, "last"));
  CHECK((cause.operation == operation_named(profile, "long") && cause.via == analysis::Via::MERGE));
  CHECK_FALSE(graph.cause_of_start(0).operation.has_value());
  CHECK_REFUSED(graph.cause_of_start(4), UsageError, "no operation 4");

  const auto listed = [&](analysis::Window window) {
    std::string text;
    for (const analysis::Dependency& each : analysis::find_dependencies(graph, window).all)
      text += name_of_operation(profile, each.before) + ">" + name_of_operation(profile, each.after) + " ";
    return text;
  };
  CHECK(listed({}) == "first>short first>long short>last long>last ");
  CHECK(listed({.from = 20 * ms}) == "long>last ");
}

TEST_CASE("a graph needs a profile with its dependencies") {
  Script script;
  CHECK_REFUSED(analysis::Graph(analysis::load_profile(diamond(script), {.with_dependencies = false})),
                UsageError, "with its dependencies");
  CHECK_REFUSED(analysis::Graph(nullptr), UsageError, "needs a profile");
}

TEST_CASE("threads share a profile and a graph, and further graphs of it agree") {
  Script script;
  for (Timestamp at = 0; at < 3000; at += 30) {
    const EventId parent = script.new_event();
    const EventId child = script.add({"child", 1, at + 4, at + 4, at + 5, at + 25, {}, parent});
    script.add({.name = "parent",
                .start = at,
                .end = at + 30,
                .event = parent,
                .waits = {{at + 10, at + 25, at + 27, child}}});
  }
  const auto profile = analysis::load_profile(script.finish());
  const analysis::Graph shared(profile);
  const auto is_right = [&](const analysis::Graph& graph) {
    return analysis::find_parallelism(graph).value().span == 27ms &&
           std::ranges::all_of(profile->suspensions, [&](const analysis::Suspension& each) {
             return graph.cause_of_resumption(each).operation == each.operation - 1;
           });
  };
  std::array<std::future<bool>, 3> answers;
  for (std::future<bool>& answer : answers)
    answer = std::async(std::launch::async,
                        [&] { return is_right(shared) && is_right(analysis::Graph(profile)); });
  for (std::future<bool>& answer : answers) CHECK(answer.get());
  CHECK(profile->suspensions.size() == 100);
}

TEST_CASE("a sample and an idle run have no critical path, and say why") {
  const bool is_sampled = GENERATE(false, true);
  Script script(RecorderHost{.one_in = is_sampled ? 10U : 1U});
  if (is_sampled) script.add({.name = "task", .end = 1});
  const analysis::Graph graph(analysis::load_profile(script.finish()));
  CHECK_FALSE(analysis::find_critical_path(graph).has_value());
  CHECK_FALSE(analysis::find_parallelism(graph).has_value());
  CHECK(analysis::why_no_critical_path(graph.profile()) ==
        (is_sampled ? analysis::NoCriticalPath::SAMPLED : analysis::NoCriticalPath::NO_WORK));
}
