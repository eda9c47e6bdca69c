#include "soak/mix.h"

#include <algorithm>

using namespace debrief;
using namespace debrief::ProfilingMeasurements;
using namespace std::chrono_literals;

namespace {

constexpr int fault_code = 42;
constexpr int diamond_steps = 4;

void spin(Duration time) {
  for (const Timestamp end = Clock::now() + time.count(); Clock::now() < end;) {
  }
}

Event event_of(const Entry* entry) { return entry != nullptr ? entry->event : Event(); }

}  // namespace

Mix::Mix(Runtime& runtime, std::uint64_t seed)
    : runtime_(runtime),
      dice_(seed),
      obey_(runtime.register_task<Order>("obey", obey)),
      add_indices_(runtime.register_task<Sweep>("add indices", add_indices)),
      verify_(runtime.register_task<Sweep>("verify", verify)),
      note_(
          runtime.register_callback("note", [this](const ProfilingResponse& response) { answer(response); })),
      tally_(runtime.register_callback("tally", [this](const ProfilingResponse&) { ++counts.calls; })),
      diamond_(make_diamond()) {
  runtime.add_standing_request(
      ProfilingRequest(runtime.utility(), tally_).add_measurement<OperationIdentity>(), {.name = "child"});
}

void Mix::obey(const Order& order) {
  DEBRIEF_REGION("deed");
  switch (order.deed) {
    case Deed::NOTHING:
      break;
    case Deed::SPIN:
      spin(5us);
      break;
    case Deed::WAIT:
      order.event.wait();
      break;
    case Deed::OUTLAST:
      static_cast<void>(order.event.wait_for(20us));
      order.event.wait_uncancellable();
      break;
    case Deed::COMPLETE_AFTER:
      this_task::complete_after(order.event);
      break;
    case Deed::THROW:
      throw std::runtime_error("as ordered");
    case Deed::FAULT:
      this_task::report_fault(fault_code, "as ordered");
  }
  this_task::add_number("proof", order.proof);
}

void Mix::add_indices(const Sweep& sweep) {
  const AffineAccessor<std::int64_t> values(sweep.instance, 0);
  for (Coordinate x = 0; x <= values.bounds().hi.x; ++x) values[x] += x;
}

void Mix::verify(const Sweep& sweep) {
  const AffineAccessor<std::int64_t> values(sweep.instance, 0);
  for (Coordinate x = 0; x <= values.bounds().hi.x; ++x)
    require(values[x] == 2 * (sweep.base + x), "the data that was filled, copied and reduced");
}

// A few are slow, and a few let others overtake them.
void Mix::answer(const ProfilingResponse& response) {
  const std::uint64_t call = ++counts.calls;
  if (call % 512 == 0) spin(100us);
  if (call % 2048 == 1) static_cast<void>(never_.wait_for(50us));
  book.note(response);
}

Subgraph<bool> Mix::make_diamond() {
  ProfilingRequestSet requests;
  requests.add_request(runtime_.utility(), tally_).add_measurement<OperationStatus>();
  const auto branch = [](const bool& fails) {
    if (fails) this_task::report_fault(fault_code);
  };
  SubgraphDefinition<bool> definition;
  const Step top = definition.add_task(runtime_.cpus(), "top", [] {}, {requests});
  const Step left = definition.add_task(runtime_.cpus(), "left", branch, {requests, {top}});
  const Step right =
      definition.add_task(any_node().cpus, obey_, Order{Deed::NOTHING, {}, 0}, {requests, {top}});
  definition.add_task(runtime_.cpus(), "bottom", [] {}, {requests, {left, right}});
  return {"diamond", definition};
}

const NodeInfo& Mix::any_node() {
  return runtime_.nodes()[dice_.one_in(3) ? dice_.below(runtime_.nodes().size()) : runtime_.node()];
}

Processor Mix::any_processor(const NodeInfo& node) {
  return dice_.pick(
      std::array{node.cpus, node.cpus, node.cpus, node.processors.front(), node.utility, node.io});
}

// Half the graph has no precondition, which keeps poison from taking it over.
const Entry* Mix::earlier() {
  if (launched_.empty() || dice_.one_in(2)) return nullptr;
  return launched_[launched_.size() - 1 - dice_.below(std::min<std::size_t>(launched_.size(), 32))];
}

ProfilingRequestSet Mix::requests_for(Entry& entry, bool is_instance) {
  ProfilingRequestSet requests;
  entry.is_asked = !dice_.one_in(8);
  if (entry.is_asked) {
    ProfilingRequest& request = requests.add_request(any_processor(runtime_.nodes()[runtime_.node()]), note_);
    request.add_user_data(entry.position).set_priority(dice_.one_in(16) ? 1 : 0);
    if (is_instance) {
      request.add_measurement<InstanceTimeline, InstanceStatus>();
    } else {
      request.add_measurement<OperationStatus, OperationTimeline, OperationFinishEvent, OperationEventWaits,
                              OperationNamedNumbers>();
    }
    if (dice_.one_in(64)) request.add_measurement<OperationRegions, OperationCopyInfo, OperationCpuUsage>();
    if (dice_.one_in(256)) request.add_measurement<OperationBacktrace>();
  }
  if (dice_.one_in(8))
    requests.add_request(any_processor(any_node()), tally_)
        .add_measurement<OperationProcessorUsage>()
        .set_report_if_empty();
  if (dice_.one_in(32)) requests.add_request(ProfilingRequest());
  return requests;
}

void Mix::count(const ProfilingRequestSet& requests) {
  ++counts.operations;
  counts.requested += requests.request_count();
  counts.silent +=
      static_cast<std::uint64_t>(std::ranges::count(requests, CallbackId(), &ProfilingRequest::callback));
}

template <class Call>
Entry& Mix::launch(Entry& entry, const Entry* precondition, bool is_instance, Call&& call) {
  const ProfilingRequestSet requests = requests_for(entry, is_instance);
  entry.precondition = precondition;
  entry.event = call(LaunchOptions{requests, event_of(precondition), dice_.one_in(16) ? 1 : 0});
  entry.is_launched = true;
  count(requests);
  return *launched_.emplace_back(&entry);
}

template <class Call>
Entry& Mix::launch_operation(const Entry* precondition, Call&& call) {
  Entry& entry = book.add();
  entry.is_operation = entry.is_cancellable = true;
  return launch(entry, precondition, false, std::forward<Call>(call));
}

Entry& Mix::merge(std::vector<const Entry*> inputs, bool ignores_faults) {
  std::erase(inputs, nullptr);
  std::vector<Event> events;
  std::ranges::transform(inputs, std::back_inserter(events), event_of);
  Entry& entry = book.add();
  entry.event = ignores_faults ? Event::merge_ignoring_faults(events) : Event::merge(events);
  entry.is_launched = true;
  if (!ignores_faults) entry.inputs = std::move(inputs);
  return *launched_.emplace_back(&entry);
}

void Mix::launch_task() {
  constexpr std::array usual{Deed::NOTHING, Deed::NOTHING, Deed::NOTHING, Deed::NOTHING,
                             Deed::NOTHING, Deed::NOTHING, Deed::NOTHING, Deed::NOTHING,
                             Deed::SPIN,    Deed::WAIT,    Deed::OUTLAST, Deed::COMPLETE_AFTER};
  const Deed deed = dice_.one_in(150) ? dice_.pick(std::array{Deed::THROW, Deed::FAULT}) : dice_.pick(usual);
  const Entry* awaited = earlier();
  const Order order{deed, event_of(awaited), static_cast<double>(dice_.below(1'000'000))};
  const Processor processor = any_processor(any_node());
  const bool is_closure = processor.node() == runtime_.node() && dice_.one_in(2);
  Entry& entry = launch_operation(earlier(), [&](const LaunchOptions& options) {
    return is_closure ? processor.spawn(
                            "closure", [order] { obey(order); }, options)
                      : processor.spawn(obey_, order, options);
  });
  entry.proof = order.proof;
  if (awaited != nullptr && (deed == Deed::WAIT || deed == Deed::COMPLETE_AFTER)) entry.inputs = {awaited};
  if (deed == Deed::THROW) entry.error_code = Faults::ERROR_UNCAUGHT_EXCEPTION;
  if (deed == Deed::FAULT) entry.error_code = fault_code;
}

// The child's entry is written by the parent, so nothing else may follow it.
void Mix::launch_parent() {
  Entry& child = book.add();
  child.is_operation = true;
  const auto body = [this, &child, requests = requests_for(child), waits = dice_.one_in(2)] {
    const Future<std::size_t> result =
        runtime_.cpus().spawn("child", [&child] { return child.position; }, {requests});
    child.event = result;
    child.is_launched = true;
    count(requests);
    ++counts.requested;  // The standing one.
    if (waits) require(result.get() == child.position, "the value of a future");
  };
  launch_operation(earlier(), [&](const LaunchOptions& options) {
    return runtime_.cpus().spawn("parent", body, options);
  });
}

// The memories are small, so that instances wait for room, and fail for want of it.
void Mix::launch_pipeline() {
  const Rect points =
      Rect::of_size(static_cast<Coordinate>(1 + dice_.below(dice_.one_in(50) ? 50'000 : 500)));
  const std::array nodes{&any_node(), &any_node()};
  std::array<RegionInstance, 2> instances;
  std::vector<const Entry*> ready{earlier()};
  for (std::size_t side = 0; side < 2; ++side) {
    Entry& entry = book.add();
    entry.may_lack_room = true;
    ready.push_back(&launch(entry, nullptr, true, [&](const LaunchOptions& options) {
      instances.at(side) =
          nodes.at(side)->memory.create_instance("values", {points, {Field::of<std::int64_t>(0)}}, options);
      return instances.at(side).ready();
    }));
  }
  const auto base = static_cast<std::int64_t>(dice_.below(1'000'000));
  const FieldRef source{instances[0], 0};
  const FieldRef target{instances[1], 0};
  std::vector<const Entry*> steps{&merge(ready, false)};
  const auto then_move = [&](const Transfer& transfer) {
    steps.push_back(&launch_operation(
        steps.back(), [&](const LaunchOptions& options) { return transfer.launch("move", options); }));
  };
  const auto then_run = [&](RegisteredTask<Sweep> task, std::size_t side) {
    steps.push_back(&launch_operation(steps.back(), [&](const LaunchOptions& options) {
      return nodes.at(side)->cpus.spawn(task, {instances.at(side), base}, options);
    }));
  };
  then_move(Transfer(points).fill(source, base));
  then_run(add_indices_, 0);
  then_move(Transfer(points).copy(source, target));
  then_move(Transfer(points).reduce(source, target, Reduction::sum<std::int64_t>()));
  then_run(verify_, 1);
  const Event unused = merge(steps, true).event;
  for (const RegionInstance instance : instances) instance.destroy(unused);
}

void Mix::launch_diamond() {
  const bool fails = dice_.one_in(50);
  Entry& entry = launch(book.add(), earlier(), false,
                        [&](const LaunchOptions& options) { return diamond_.instantiate(fails, options); });
  entry.is_cancellable = true;
  if (fails) entry.error_code = fault_code;
  counts.operations += diamond_steps;
  counts.requested += diamond_steps;
}

void Mix::make_phases() {
  const auto arrivals = static_cast<std::uint32_t>(1 + dice_.below(3));
  Barrier phase = barriers_.emplace_back(Barrier::create("meeting", arrivals));
  for (int round = 0; round < 2; ++round, phase = phase.next()) {
    std::vector<const Entry*> inputs(arrivals);
    std::ranges::generate(inputs, [this] { return earlier(); });
    Entry& entry = launch(book.add(), nullptr, false, [&](const LaunchOptions& options) {
      phase.add_requests(options.requests);
      return phase;
    });
    for (const Entry* input : inputs) {
      phase.arrive(1, event_of(input));
      if (input != nullptr) entry.inputs.push_back(input);
    }
  }
}

void Mix::make_user_event() {
  const Entry* after = earlier();
  Entry& entry = book.add();
  entry.event = triggers_.emplace_back(Trigger{UserEvent::create(), event_of(after)}).event;
  entry.precondition = after;
  entry.is_launched = true;
  launched_.push_back(&entry);
}

void Mix::trigger_one() {
  if (triggers_.empty()) return;
  std::swap(triggers_[dice_.below(triggers_.size())], triggers_.back());
  const Trigger trigger = triggers_.back();
  triggers_.pop_back();
  if (dice_.one_in(2)) return trigger.event.trigger(trigger.after);
  runtime_.cpus().spawn("trigger", [trigger] { trigger.event.trigger(trigger.after); });
  ++counts.operations;
}

void Mix::cancel_one() {
  if (launched_.empty()) return;
  Entry& entry = *launched_[launched_.size() - 1 - dice_.below(std::min<std::size_t>(launched_.size(), 16))];
  if (entry.is_cancellable) entry.was_cancelled |= entry.event.cancel("by the dice");
}

void Mix::launch_some() {
  const std::size_t throw_of_dice = dice_.below(200);
  if (throw_of_dice < 145) return launch_task();
  if (throw_of_dice < 160) return launch_parent();
  if (throw_of_dice < 172)
    return static_cast<void>(merge({earlier(), earlier(), earlier()}, dice_.one_in(4)));
  if (throw_of_dice < 178) return launch_pipeline();
  if (throw_of_dice < 182) return launch_diamond();
  if (throw_of_dice < 185) return make_phases();
  if (throw_of_dice < 190) return make_user_event();
  if (throw_of_dice < 198) return trigger_one();
  cancel_one();
}

void Mix::release_all() {
  while (!triggers_.empty()) trigger_one();
  launched_.clear();
}

void Mix::destroy_barriers() {
  for (const Barrier barrier : std::exchange(barriers_, {})) barrier.destroy();
}
