#include <algorithm>
#include <random>
#include <sstream>

#include "support/answers.h"
#include "support/catch.h"

namespace {

OwnedProfilingResponse rich_response() {
  return response_with("payload",
                       OperationStatus{OperationStatus::TERMINATED_EARLY, 3, ByteArray("why\nnot")},
                       OperationTimeline{1, 2, 4, INVALID_TIMESTAMP, 16},
                       OperationEventWaits{{{5, 6, 7, EventId{9}}}}, OperationBacktrace{{0x10}, {"solve()"}},
                       OperationCopyInfo{{{.src_insts = {InstanceId{1}}, .src_fields = {4}}}},
                       OperationIdentity{.name = "solve"}, BytesTouched{8, 16});
}

std::vector<std::byte> copy_of(const ProfilingResponse& response) {
  return {response.bytes().begin(), response.bytes().end()};
}

std::string text_of(const ProfilingResponse& response) {
  std::ostringstream out;
  out << response;
  return out.str();
}

/// Whether everything in the bytes can be read. Any failure but a `DecodeError` escapes.
bool decodes(ByteSpan bytes) {
  try {
    const ProfilingResponse response(bytes);
    return !text_of(response).empty() || response.user_data().size() < bytes.size();
  } catch (const DecodeError&) {
    return false;
  }
}

}  // namespace

TEST_CASE("durations are optional, so nobody subtracts a sentinel") {
  const OperationTimeline timeline = rich_response().get<OperationTimeline>().value();
  CHECK(timeline.queue_delay() == Duration(2));
  CHECK(timeline.total_time() == Duration(15));
  CHECK_FALSE(timeline.run_time());
  CHECK_FALSE(timeline.is_valid());
}

TEST_CASE("the running time leaves out waits and nested operations, each moment once") {
  const auto running = [](const OperationEventWaits& waits) {
    return response_with("", OperationTimeline{1, 2, 100, 200, 300}, waits).running_time();
  };
  CHECK(running({}) == Duration(100));
  CHECK(running({.intervals = {{110, 115, 120}, {150, INVALID_TIMESTAMP, 155}}}) == Duration(85));
  CHECK(running({.intervals = {{110, 115, 120}, {140, 141, 145}},
                 .nested = {{.wait_start = 130, .wait_end = 160}}}) == Duration(60));
  CHECK(running({.intervals = {{190, 240, 250}}}) == Duration(90));
  CHECK(running({.unlisted_count = 3, .unlisted_time = Duration(7), .unlisted_nested_time = Duration(5)}) ==
        Duration(88));
  CHECK(running({.unlisted_count = 1, .unlisted_time = Duration::max()}) == Duration(0));
}

TEST_CASE("the running time is absent unless all of it is known") {
  CHECK_FALSE(rich_response().running_time());
  CHECK_FALSE(response_with("", OperationTimeline{1, 2, 3, 4, 5}).running_time());
  CHECK_FALSE(response_with("", OperationEventWaits{}).running_time());
  CHECK_FALSE(response_with("", OperationTimeline{1, 2, 4, 3, 5}, OperationEventWaits{}).running_time());
}

TEST_CASE("a response prints what it holds, with users' text kept on its line") {
  CHECK_THAT(text_of(rich_response()), mentions(R"(terminated early (code 3): "why\nnot")") &&
                                           mentions("end never") && mentions("solve()") &&
                                           mentions("measurement 10001"));
}

TEST_CASE("typed reads check the size") {
  struct Impostor {
    enum { ID = BytesTouched::ID };
    char letter;
  };
  const OwnedProfilingResponse response = rich_response();
  CHECK_REFUSED(response.user_data<int>(), UsageError, "payload");
  CHECK_REFUSED(response.get<Impostor>(), UsageError, "16");
  CHECK_REFUSED(response.why_absent<OperationStatus>(), UsageError, "is present");
}

TEST_CASE("at gives a measurement, or throws with the reason for its absence") {
  CHECK(rich_response().at<OperationIdentity>().name == "solve");
  CHECK(rich_response().at<OperationTimeline>().complete_time == 16);
  const OwnedProfilingResponse poor = response_with("", OperationStatus());
  CHECK_REFUSED(poor.at<OperationTimeline>(), UsageError, "lacks OperationTimeline (not requested");
  CHECK_REFUSED(poor.at<BytesTouched>(), UsageError, "lacks measurement 10001");
}

TEST_CASE("a response is read at any alignment, and its payload is aligned") {
  const OwnedProfilingResponse original = rich_response();
  for (std::size_t offset = 0; offset < 8; ++offset) {
    std::vector<std::byte> buffer(offset);
    buffer.insert(buffer.end(), original.bytes().begin(), original.bytes().end());
    const ProfilingResponse response(ByteSpan(buffer).subspan(offset));
    CHECK(text_of(response) == text_of(original));
    CHECK(reinterpret_cast<std::uintptr_t>(response.user_data().data()) % 8 == 0);
  }
}

TEST_CASE("an owned response outlives its bytes") {
  std::vector<std::byte> bytes = copy_of(rich_response());
  const OwnedProfilingResponse kept{ProfilingResponse(bytes)};
  std::ranges::fill(bytes, std::byte{0xff});
  CHECK(kept.user_text() == "payload");
}

TEST_CASE("the largest payload comes back whole") {
  std::string payload(limits::data_bytes, 'a');
  payload.back() = 'z';
  CHECK((response_with(payload, OperationStatus()).user_text() == payload));
}

TEST_CASE("foreign and cut bytes are refused with a DecodeError") {
  std::vector<std::byte> bytes = copy_of(rich_response());
  REQUIRE(decodes(bytes));
  for (std::size_t size = 0; size < bytes.size(); ++size) CHECK_FALSE(decodes(ByteSpan(bytes).first(size)));
  CHECK_REFUSED(ProfilingRequestSet::deserialize(bytes), DecodeError, "not a Debrief request set");
  CHECK_REFUSED(ProfilingResponse(ProfilingRequestSet().serialize()), DecodeError, "not a Debrief response");
  bytes.resize(bytes.size() + 8);
  CHECK_REFUSED(ProfilingResponse(bytes), DecodeError, "other bytes follow");
}

TEST_CASE("random damage is either harmless or a DecodeError") {
  ProfilingRequestSet requests;
  requests.add_request(somewhere, someone)
      .add_measurement<OperationStatus, BytesTouched>()
      .add_user_data("abc");
  requests.add_request(somewhere, someone).only_if_slower_than(Duration(5));
  const std::vector<std::byte> response = copy_of(rich_response());

  std::mt19937 random(1);
  const auto damaged = [&](std::vector<std::byte> bytes) {
    for (auto hits = 1 + random() % 4; hits > 0; --hits)
      bytes[random() % bytes.size()] = static_cast<std::byte>(random());
    return bytes;
  };
  int refused_responses = 0;
  int refused_sets = 0;
  for (int trial = 0; trial < 5000; ++trial) {
    refused_responses += decodes(damaged(response)) ? 0 : 1;
    try {
      ProfilingRequestSet::deserialize(damaged(requests.serialize()));
    } catch (const DecodeError&) {
      ++refused_sets;
    }
  }
  CHECK(refused_responses > 500);
  CHECK(refused_sets > 500);
}

TEST_CASE("a response keeps nothing of the one before, and outlasts one that its sink causes") {
  struct Sink final : ResponseSink {
    void answer(const std::string& payload, bool has_timeline) {
      ProfilingRequestSet requests;
      ProfilingRequest& request =
          requests.add_request({}, CallbackId{1}).add_measurement<OperationStatus>().add_user_data(payload);
      if (has_timeline) request.add_measurement<OperationTimeline>();
      ProfilingMeasurementCollection collection(*this);
      collection.import_requests(requests);
      collection.add_measurement(OperationTimeline{1, 2, 3, 4, 5});
      collection.add_measurement(OperationStatus());
    }
    void deliver(const ProfilingRequest& request, ByteSpan bytes) override {
      if (request.wants_measurement<OperationTimeline>())
        answer(std::string(request.user_data().size(), 'i'), false);
      responses.emplace_back(ProfilingResponse(bytes));
    }
    std::vector<OwnedProfilingResponse> responses;
  } sink;
  const std::size_t size = GENERATE(0, 1, 8, 64, 65);
  sink.answer(std::string(size, 'o'), true);
  REQUIRE(sink.responses.size() == 2);
  CHECK(sink.responses[0].measurements() == std::vector{PMID_OP_STATUS});
  CHECK(sink.responses[0].user_text() == std::string(size, 'i'));
  CHECK(sink.responses[1].get<OperationTimeline>() == OperationTimeline{1, 2, 3, 4, 5});
  CHECK(sink.responses[1].user_text() == std::string(size, 'o'));
}

TEST_CASE("the padding of a response shows nothing that its buffer held before") {
  constexpr char mark = '\xa5';
  for (std::size_t length = 0; length < 4200; length += length < 20 ? 1 : 37) {
    // A longer response leaves its marks on the stack, or on the heap, where the next one is written.
    response_with(std::string(length + 200, mark), OperationIdentity{std::string(length + 200, mark)});
    const std::string text(length, 'x');
    const OwnedProfilingResponse response = response_with(text, OperationIdentity{text});
    CHECK(response.at<OperationIdentity>().name == text);
    CHECK(response.user_text() == text);
    // The name comes last.
    const std::string_view bytes(reinterpret_cast<const char*>(response.bytes().data()),
                                 response.bytes().size());
    const std::size_t padding = 8 - length % 8;
    CHECK(bytes.substr(bytes.size() - padding) == std::string(padding, 0));
  }
}
