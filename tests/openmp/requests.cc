// Requests on OpenMP tasks. It has no Catch2, as clang compiles it too. usage: requests CASE
#include <debrief/openmp.h>

#include <atomic>
#include <deque>
#include <iostream>
#include <set>

#include "scenarios.h"

using namespace debrief;
using namespace debrief::ProfilingMeasurements;

namespace {

#define EXPECT(condition) expect(condition, #condition, __LINE__)
void expect(bool holds, const char* text, int line) {
  if (holds) return;
  std::cerr << "requests.cc:" << line << ": expected " << text << '\n';
  std::_Exit(1);
}

/// Keeps copies of its responses.
struct Inbox {
  std::size_t count(std::string_view function) const {
    std::size_t found = 0;
    for (const ProfilingResponse& response : stored)
      found += response.at<OperationIdentity>().name.find(function) != std::string::npos ? 1 : 0;
    return found;
  }

  std::deque<OwnedProfilingResponse> stored;
  Mailbox mailbox{[this](const ProfilingResponse& response) { stored.emplace_back(response); }};
};

std::atomic<int> runs{0};

[[gnu::noinline]] void leaf() {
#pragma omp task
  ++runs;
}

[[gnu::noinline]] void branch() {
#pragma omp task
  leaf();
}

void scopes() {
  Inbox outer;
  Inbox inner;
  const auto requests = Mailbox::requests<OperationIdentity>();
  {
    const openmp::RequestScope around(outer.mailbox, requests);
#pragma omp parallel num_threads(3)
#pragma omp single
    {
      leaf();
      {
        const openmp::RequestScope within(inner.mailbox, requests);
        branch();
      }
#pragma omp taskloop num_tasks(5)
      for (int i = 0; i < 50; ++i) ++runs;
    }
  }
  leaf();
  EXPECT(runs == 53);
  EXPECT(outer.count("leaf") == 2 && outer.count("branch") == 1 && outer.count("taskloop") == 5 &&
         outer.stored.size() == 8);
  EXPECT(inner.count("leaf") == 1 && inner.count("branch") == 1 && inner.stored.size() == 2);
  EXPECT((openmp::ledger() == Ledger{.requested = 10, .delivered = 10}));
}

void measurements() {
  Inbox inbox;
  ProfilingRequestSet requests;
  requests.add_request(Mailbox::request())
      .add_measurement<OperationIdentity, OperationTimeline, OperationStatus, OperationFinishEvent,
                       OperationLaunch>()
      .add_measurement<OperationProcessorUsage, OperationCpuUsage, OperationNamedNumbers,
                       OperationEventWaits>()
      .add_user_data(42);
  requests.add_request(Mailbox::request()).add_measurement<OperationAbnormalStatus>();
  requests.add_request(Mailbox::request());
  std::atomic<bool> are_both_made{false};
#pragma omp parallel num_threads(2)
#pragma omp single
  {
    const openmp::RequestScope scope(inbox.mailbox, requests);
#pragma omp task depend(out : runs) shared(are_both_made)
    {
      while (!are_both_made) std::this_thread::yield();
      work_for(5);
    }
#pragma omp task depend(in : runs)
    this_task::add_number("rows", 3);
    are_both_made = true;
  }
  EXPECT(inbox.stored.size() == 2);
  const ProfilingResponse& first = inbox.stored[0];
  const ProfilingResponse& second = inbox.stored[1];
  EXPECT(first.at<OperationStatus>().succeeded() && first.user_data<int>() == 42);
  EXPECT(first.at<OperationTimeline>().run_time() >= std::chrono::milliseconds(5));
  EXPECT(first.at<OperationLaunch>().file.ends_with("requests.cc") &&
         first.at<OperationProcessorUsage>().proc.exists());
  EXPECT(first.at<OperationCpuUsage>().cpu_time.count() > 0);
  EXPECT(second.at<OperationIdentity>().enabler == first.at<OperationFinishEvent>().finish_event);
  EXPECT(second.at<OperationTimeline>().ready_time == first.at<OperationTimeline>().end_time);
  EXPECT(second.at<OperationNamedNumbers>().find("rows") == 3.0);
  EXPECT((openmp::ledger() == Ledger{.requested = 6, .delivered = 2, .suppressed = 4}));
}

void standing() {
  Inbox all;
  Inbox some;
  const auto requests = Mailbox::requests<OperationIdentity>();
  {
    const openmp::StandingRequest everything(all.mailbox, requests);
    const openmp::StandingRequest sample(some.mailbox, requests, {.name_part = "leaf", .one_in = 10});
#pragma omp parallel for num_threads(3)
    for (int i = 0; i < 300; ++i) branch();
  }
  branch();
  EXPECT(all.count("branch") == 300 && all.count("leaf") == 300);
  EXPECT(some.count("leaf") == 30 && some.stored.size() == 30);
  try {
    const openmp::StandingRequest never(all.mailbox, requests, {.one_in = 0});
    EXPECT(!"a refusal");
  } catch (const UsageError&) {
  }
}

/// It needs OMP_CANCELLATION.
void each_is_settled_once() {
  Inbox inbox;
  std::atomic<bool> are_all_made{false};
  const openmp::RequestScope scope(
      inbox.mailbox, Mailbox::requests<OperationStatus, OperationFinishEvent, OperationTimeline>());
#pragma omp parallel num_threads(2)
#pragma omp single
  {
#pragma omp taskgroup
    {
#pragma omp task depend(out : runs) shared(are_all_made)
      {
        while (!are_all_made) std::this_thread::yield();
#pragma omp cancel taskgroup
      }
      for (int i = 0; i < 10; ++i) {
#pragma omp task depend(in : runs)
        ++runs;
      }
      are_all_made = true;
    }
    for (int i = 0; i < 1000; ++i) {
#pragma omp task untied
      {
        leaf();
#pragma omp taskwait
      }
    }
  }
  std::set<EventId> ids;
  std::size_t cancelled = 0;
  for (const ProfilingResponse& response : inbox.stored) {
    ids.insert(response.at<OperationFinishEvent>().finish_event);
    const bool is_cancelled = response.at<OperationStatus>().result == OperationStatus::CANCELLED;
    cancelled += is_cancelled ? 1 : 0;
    EXPECT(response.at<OperationTimeline>().is_valid() != is_cancelled);
  }
  EXPECT(runs == 1000 && cancelled == 10 && ids.size() == 2011);
  EXPECT((openmp::ledger() == Ledger{.requested = 2011, .delivered = 2011}));
}

}  // namespace

int main(int argc, char** argv) try {
  const Scenarios all{{"scopes", scopes},
                      {"measurements", measurements},
                      {"standing", standing},
                      {"settled", each_is_settled_once}};
  all.at(argc == 2 ? argv[1] : "")();
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
