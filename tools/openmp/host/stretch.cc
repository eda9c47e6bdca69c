#include "host/stretch.h"

namespace debrief::openmp {

using namespace ProfilingMeasurements;

// A thread mostly runs tasks that are alike, so the record keeps the name and the requests of the last.
void Stretch::prepare(const Facts& facts, bool needs_probe) {
  if (std::exchange(facts_.site, nullptr) != facts.site) {
    record_.name = ByteArray(facts.site->name);
    record_.label = facts.site->label;
  }
  take_requests(facts);
  facts_ = facts;
  is_disowned_ = false;
  const Origin& origin = facts.origin;
  record_.creator = origin.creator;
  record_.precondition = origin.dependencies.id;
  record_.enabler = origin.dependencies.time > origin.create_time ? origin.dependencies.last : EventId();
  record_.create_time = origin.create_time;
  record_.ready_time = std::max(origin.create_time, origin.dependencies.time);
  collection_.import_requests(record_.requests);
  probe_.reset();
  if (!needs_probe && record_.requests.empty()) return;
  probe_.emplace(collection_, (facts.region != nullptr ? facts.region : facts.site)->name).prepare();
}

void Stretch::take_requests(const Facts& facts) {
  const bool has_subscriptions = facts.subscriptions != nullptr && !facts.subscriptions->empty();
  if (std::exchange(has_only_recorder_, false) && facts.is_selected && !has_subscriptions) {
    has_only_recorder_ = true;
    return;
  }
  record_.requests.clear();
  recorder_request_ = facts.is_selected ? &record_.add_request(session_.host.recorder_request()) : nullptr;
  has_only_recorder_ = facts.is_selected && !has_subscriptions;
  if (!has_subscriptions) return;
  for (const auto& subscription : *facts.subscriptions) {
    for (const ProfilingRequest& request : subscription->requests) record_.add_request(request);
  }
}

void Stretch::start(ProcessorId lane, Timestamp now) {
  lane_ = lane;
  start_time_ = std::max(now, record_.ready_time);
  if (facts_.is_selected) {
    note_.emplace().begin(session_.host, {facts_.site->name, facts_.id, &record_, 0, lane, ANY_LANE, 0,
                                          start_time_, OperationKind::TASK});
  }
  if (pause_) pause_->counters.reset();
  if (probe_) probe_->enter(start_time_);
  pause_.reset();
}

Timestamp Stretch::stop() {
  if (probe_) probe_->stop();
  const Timestamp now = std::max(Clock::now(), start_time_);
  if (probe_) {
    probe_->note_end(now);
    probe_->finish();
  }
  note_.reset();
  return now;
}

Timestamp Stretch::stop_for_barrier() {
  if (probe_) pause_.emplace(*probe_);
  const Timestamp now = stop();
  if (pause_ && !pause_->regions.empty()) pause_->counters.emplace();
  return now;
}

void Stretch::end_regions() {
  if (!pause_) return;
  pause_->counters.reset();
  collection_.clear();
  probe_.emplace(collection_).enter();
  pause_.reset();
  probe_->leave();
}

void Stretch::disown(const Site& site) {
  if (std::exchange(is_disowned_, true)) return;
  session_.attempt([&] {
    record_.name = ByteArray(site.name);
    facts_.site = &site;
  });
}

void Stretch::pause(Timestamp now, bool is_blocked) {
  if (!probe_) return;
  pause_.emplace(*probe_);
  probe_->suspend(now);
  if (!pause_->regions.empty()) pause_->counters.emplace();
  if ((is_blocked_ = is_blocked && note_)) note_->set_blocked(true);
}

void Stretch::resume(Timestamp now) {
  if (!probe_) return;
  if (is_blocked_) note_->set_blocked(false);
  pause_->counters.reset();
  probe_->resume(now);
  pause_.reset();
}

void Stretch::settle(Timestamp end_time, Audience audience) {
  audience_ = audience;
  if (audience != NOBODY && !record_.requests.empty()) {
    collection_.add_measurement(OperationProcessorUsage{lane_}, false);
    send({.start_time = start_time_, .end_time = end_time, .complete_time = end_time},
         [](ProfilingMeasurementID id) {
           return hosting::explain_task_absence(id, hosting::Outcome::SUCCEEDED);
         });
  }
  if (probe_) probe_->resume_outer();  // Last, so that an enclosing body is not charged for the sinks.
}

void Stretch::settle_unmeasured(Timestamp start_time, Timestamp end_time) {
  audience_ = ALL;
  if (start_time != INVALID_TIMESTAMP) {
    return send({.start_time = start_time, .end_time = end_time, .complete_time = end_time},
                [](ProfilingMeasurementID id) {
                  if (applicability_of(id) != Applicability::TASKS) return hosting::explain_inapplicable(id);
                  return Explanation{AbsenceReason::UNSUPPORTED, "the untied task ran in several stretches"};
                });
  }
  constexpr auto outcome = hosting::Outcome::NEVER_STARTED;
  collection_.add_measurement(OperationEventWaits(), false);
  send({.outcome = outcome,
        .status = {OperationStatus::CANCELLED, Faults::ERROR_CANCELLED, ByteArray("by a cancel construct")},
        .end_time = end_time,
        .complete_time = end_time},
       [](ProfilingMeasurementID id) { return hosting::explain_task_absence(id, outcome); });
}

void Stretch::send(const hosting::Ending& ending, const Explainer& explain) {
  record_.add_measurements({.id = facts_.id, .placement = ANY_LANE}, ending, collection_);
  if (facts_.region != nullptr) {
    collection_.make_measurement([this] {
      OperationLaunch launch = record_.label.launch(ANY_LANE, 0);
      launch.is_share = true;
      return launch;
    });
  }
  collection_.send_responses(explain);
}

const Subscription* Stretch::subscription_of(const ProfilingRequest& request) const {
  auto own = record_.requests.begin();
  if (recorder_request_ != nullptr && &*own++ == &request) return nullptr;
  for (const auto& subscription : *facts_.subscriptions) {
    for (std::size_t left = subscription->requests.request_count(); left != 0; --left) {
      if (&*own++ == &request) return subscription.get();
    }
  }
  return nullptr;
}

template <class Call>
void Stretch::pass_to_program(const ProfilingRequest& request, Call call) {
  if (const Subscription* subscription = audience_ == ALL ? subscription_of(request) : nullptr)
    call(CountingSink(session_, *subscription));
}

void Stretch::deliver(const ProfilingRequest& request, ByteSpan response) {
  if (&request == recorder_request_) return session_.host.record(response);
  if (is_disowned_) return suppress(request);
  pass_to_program(request, [&](CountingSink sink) { sink.deliver(request, response); });
}

void Stretch::suppress(const ProfilingRequest& request) {
  pass_to_program(request, [&](CountingSink sink) { sink.suppress(request); });
}

void Stretch::drop(const ProfilingRequest& request) {
  pass_to_program(request, [&](CountingSink sink) { sink.drop(request); });
}

}  // namespace debrief::openmp
