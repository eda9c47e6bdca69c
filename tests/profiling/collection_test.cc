#include "support/answers.h"
#include "support/catch.h"

namespace {

struct Host {
  ProfilingRequest& ask(std::string_view label) {
    return requests.add_request(somewhere, someone).add_user_data(label);
  }
  std::string labels() const {
    std::string text;
    for (const ProfilingResponse& response : answers.responses) text += response.user_text();
    return text;
  }

  ProfilingRequestSet requests;
  Answers answers;
  ProfilingMeasurementCollection collection{answers};
};

}  // namespace

TEST_CASE_METHOD(Host, "a request is answered as soon as it is complete, with only what it named") {
  ask("a").add_measurement<OperationProcessorUsage, OperationStatus>();
  ask("b").add_measurement<OperationProcessorUsage>();
  ask("c").add_measurement<OperationStatus>();
  collection.import_requests(requests);
  CHECK(collection.wants_measurement<OperationStatus>());
  CHECK_FALSE(collection.wants_measurement<OperationTimeline>());

  collection.add_measurement(OperationProcessorUsage{somewhere});
  CHECK(labels() == "b");
  collection.add_measurement(OperationTimeline());
  collection.add_measurement(OperationStatus());
  CHECK(labels() == "bac");
  CHECK(answers.responses[1].measurements() == std::vector{PMID_OP_STATUS, PMID_OP_PROC_USAGE});
  CHECK(answers.responses[2].measurements() == std::vector{PMID_OP_STATUS});
}

TEST_CASE_METHOD(Host, "a measurement can be added without sending") {
  ask("a").add_measurement<OperationStatus>();
  collection.import_requests(requests);
  collection.add_measurement(OperationStatus(), false);
  CHECK(labels().empty());
  collection.send_responses();
  CHECK(labels() == "a");
}

TEST_CASE_METHOD(Host, "the flush settles each open request once, in order") {
  ask("a").add_measurement<OperationStatus, OperationBacktrace>();
  ask("b").add_measurement<OperationAbnormalStatus>();
  ask("c").add_measurement<OperationAbnormalStatus>().set_report_if_empty();
  requests.add_request(somewhere, CallbackId()).add_measurement<OperationStatus>();
  collection.import_requests(requests);
  collection.add_measurement(OperationStatus());
  for (int flush = 0; flush < 2; ++flush) {
    collection.send_responses([](auto /*id*/) {
      return Explanation{AbsenceReason::NOT_PERMITTED, "says who"};
    });
    CHECK(labels() == "ac");
    CHECK(answers.suppressed == 2);
  }
  CHECK(answers.responses[0].why_absent<OperationBacktrace>() ==
        Absence{AbsenceReason::NOT_PERMITTED, "says who"});
  CHECK(answers.responses[1].measurements().empty());
}

TEST_CASE_METHOD(Host, "a request for nothing is settled on import") {
  ask("a");
  ask("b").set_report_if_empty();
  collection.import_requests(requests);
  CHECK(labels() == "b");
  CHECK(answers.suppressed == 1);
}

TEST_CASE_METHOD(Host, "a threshold decides on the time from start to completion") {
  ask("a").add_measurement<OperationStatus>().only_if_slower_than(Duration(99));
  ask("b").add_measurement<OperationStatus>().only_if_slower_than(Duration(100));
  collection.import_requests(requests);
  collection.add_measurement(OperationStatus());
  collection.add_measurement(OperationTimeline{0, 10, 1000, 1050, 1100});
  CHECK(labels().empty());
  collection.send_responses();
  CHECK(labels() == "a");
  CHECK(answers.suppressed == 1);
}

TEST_CASE_METHOD(Host, "a collection can be rearmed, or cleared") {
  ask("a").add_measurement<BytesTouched>();
  collection.import_requests(requests);
  collection.add_measurement(BytesTouched{1, 2});
  collection.clear_measurements();
  collection.add_measurement(BytesTouched{3, 4});
  REQUIRE(labels() == "aa");
  CHECK(answers.responses[1].get<BytesTouched>() == BytesTouched{3, 4});

  collection.clear_measurements();
  collection.clear();
  CHECK_FALSE(collection.wants_measurement<BytesTouched>());
  collection.send_responses();
  CHECK(answers.responses.size() + answers.suppressed == 2);
}

TEST_CASE_METHOD(Host, "an id that this release lacks is reported as unsupported") {
  ask("a")
      .add_measurement(ProfilingMeasurementID{31})
      .add_measurement(ProfilingMeasurementID{5000})
      .set_report_if_empty();
  collection.import_requests(requests);
  collection.send_responses();
  const auto absences = answers.responses.at(0).absences();
  REQUIRE(absences.size() == 2);
  for (const auto& [id, absence] : absences) CHECK(absence.reason == AbsenceReason::UNSUPPORTED);
}
