// Random task graphs with faults and cancellations, against a sequential model.
#include <rapidcheck.h>

#include <algorithm>
#include <map>

#include "support/harness.h"

namespace {

enum Kind { PLAIN, THROWS, FAULTS, WAITS, WAITS_FAULTAWARE, MERGE, TOLERANT_MERGE, FOLLOWER, KIND_COUNT };

/// A vertex depends only on earlier ones. Vertex 0 is a gate, opened while the graph is being launched.
struct Vertex {
  bool is_task() const { return kind < MERGE; }

  Kind kind = FOLLOWER;
  std::size_t after = 0;
  std::size_t other = 0;  // What it waits for, or merges with.
  int priority = 0;
  std::size_t place = 0;
  std::optional<std::size_t> then_cancel;

  // What happened.
  Event event;
  bool was_cancelled = false;
  int runs = 0;
};

std::size_t pick_below(std::size_t bound) {
  return *rc::gen::resize(100, rc::gen::inRange<std::size_t>(0, bound));
}

std::vector<Vertex> random_graph() {
  std::vector<Vertex> graph(*rc::gen::inRange<std::size_t>(2, 120));
  for (std::size_t i = 1; i < graph.size(); ++i) {
    Vertex& vertex = graph[i];
    vertex.kind = static_cast<Kind>(pick_below(KIND_COUNT));
    if ((vertex.kind == THROWS || vertex.kind == FAULTS) && pick_below(3) != 0) vertex.kind = PLAIN;
    vertex.after = pick_below(i);
    vertex.other = pick_below(i);
    vertex.priority = static_cast<int>(pick_below(3)) - 1;
    vertex.place = pick_below(16);
    if (pick_below(8) == 0) vertex.then_cancel = i - pick_below(std::min<std::size_t>(i, 6));
  }
  return graph;
}

Event launch(Vertex& vertex, const std::vector<Vertex>& graph, Processor where,
             const ProfilingRequestSet& requests) {
  const Event after = graph[vertex.after].event;
  const Event other = graph[vertex.other].event;
  if (vertex.kind == MERGE) return Event::merge({after, other});
  if (vertex.kind == TOLERANT_MERGE) return Event::merge_ignoring_faults({after, other});
  if (vertex.kind == FOLLOWER) {
    const UserEvent follower = UserEvent::create();
    follower.trigger(after);
    return follower;
  }
  const auto body = [&runs = vertex.runs, kind = vertex.kind, other] {
    ++runs;
    if (kind == THROWS) throw std::runtime_error("thrown");
    if (kind == FAULTS) this_task::report_fault(7);
    if (kind == WAITS) other.wait();
    if (kind == WAITS_FAULTAWARE) other.wait_faultaware();
  };
  return where.spawn("vertex", body, {.requests = requests, .after = after, .priority = vertex.priority});
}

/// The error code that the vertex would end with if it were not cancelled, or nothing for success.
std::optional<int> model_failure(const Vertex& vertex, const std::vector<bool>& poisoned) {
  if (vertex.kind == TOLERANT_MERGE) return std::nullopt;
  if (poisoned[vertex.after]) return Faults::ERROR_POISONED_PRECONDITION;
  if ((vertex.kind == MERGE || vertex.kind == WAITS) && poisoned[vertex.other])
    return Faults::ERROR_POISONED_EVENT;
  if (vertex.kind == THROWS) return Faults::ERROR_UNCAUGHT_EXCEPTION;
  return vertex.kind == FAULTS ? std::optional(7) : std::nullopt;
}

using Responses = std::map<EventId, OwnedProfilingResponse>;

void check_task(const Vertex& vertex, std::optional<int> failure, Event after, const Responses& responses) {
  const OperationStatus status = responses.at(vertex.event).get<OperationStatus>().value();
  RC_ASSERT(status.succeeded() == (!failure && !vertex.was_cancelled));
  // A task that is cancelled while running may still fail in its own way first.
  const bool shows_cancellation = vertex.was_cancelled && status.error_code == Faults::ERROR_CANCELLED;
  RC_ASSERT(shows_cancellation || status.error_code == failure.value_or(0));
  RC_ASSERT(vertex.runs == (status.result == OperationStatus::CANCELLED ? 0 : 1));
  if (failure == Faults::ERROR_POISONED_PRECONDITION) RC_ASSERT(vertex.runs == 0);

  const OperationTimeline timeline = responses.at(vertex.event).get<OperationTimeline>().value();
  std::vector times{timeline.create_time, timeline.ready_time, timeline.start_time, timeline.end_time,
                    timeline.complete_time};
  std::erase(times, INVALID_TIMESTAMP);
  RC_ASSERT(std::ranges::is_sorted(times));
  if (responses.contains(after) && timeline.ready_time != INVALID_TIMESTAMP) {
    RC_ASSERT(responses.at(after).get<OperationTimeline>().value().complete_time <= timeline.ready_time);
  }
}

void run_random_graph(Runtime& runtime, Collector& collector) {
  std::vector<Vertex> graph = random_graph();
  const std::size_t opening = 1 + pick_below(graph.size() - 1);
  const std::vector<Processor> cpus = runtime.cpus().members();
  const ProfilingRequestSet requests =
      collector.requests<OperationStatus, OperationTimeline, OperationFinishEvent>();
  const UserEvent gate = UserEvent::create();
  graph[0].event = gate;
  for (std::size_t i = 1; i < graph.size(); ++i) {
    Vertex& vertex = graph[i];
    vertex.event =
        launch(vertex, graph, vertex.place < 8 ? cpus[vertex.place % cpus.size()] : runtime.cpus(), requests);
    if (i == opening) gate.trigger();
    if (vertex.then_cancel && graph[*vertex.then_cancel].is_task()) {
      Vertex& victim = graph[*vertex.then_cancel];
      victim.was_cancelled |= victim.event.cancel();
    }
  }

  Responses responses;
  for (const OwnedProfilingResponse& response : collector.all()) {
    RC_ASSERT(responses.emplace(response.get<OperationFinishEvent>().value().finish_event, response).second);
  }
  RC_ASSERT(std::ssize(responses) == std::ranges::count_if(graph, &Vertex::is_task));
  std::vector<bool> poisoned(graph.size());
  for (std::size_t i = 1; i < graph.size(); ++i) {
    const Vertex& vertex = graph[i];
    const std::optional<int> failure = model_failure(vertex, poisoned);
    poisoned[i] = failure || vertex.was_cancelled;
    RC_ASSERT(vertex.event.state() == (poisoned[i] ? EventState::POISONED : EventState::TRIGGERED));
    if (vertex.is_task()) check_task(vertex, failure, graph[vertex.after].event, responses);
  }
}

}  // namespace

TEST_CASE("random task graphs end as a sequential model says") {
  Runtime runtime({.cpus = EACH_SIZE()});
  Collector collector(runtime);
  CHECK(rc::check([&] { run_random_graph(runtime, collector); }));
  CHECK(runtime.ledger().delivered > 1000);
  CHECK(runtime.ledger().outstanding() == 0);
}
