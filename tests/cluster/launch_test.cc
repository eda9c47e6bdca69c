// How launches and their requests travel.
#include <debrief/transport.h>

#include <future>
#include <latch>
#include <random>
#include <set>
#include <thread>

#include "job.h"
#include "support/loopback.h"
#include "support/output.h"
#include "support/regions.h"

namespace {

/// The bytes that this node's runtime sends because of `launch`.
double bytes_sent_by(const std::function<Event()>& launch) {
  reset_thread_profiles();
  launch().wait();
  double bytes = 0;
  for (const ThreadProfile& thread : thread_profiles())
    bytes += thread.sample("bytes sent by the runtime").sum;
  return bytes;
}

/// The measurements whose bits are set in `shape`, which is below 32.
std::vector<ProfilingMeasurementID> ids_of_shape(unsigned shape) {
  std::vector<ProfilingMeasurementID> ids;
  for (const auto id :
       {PMID_OP_STATUS, PMID_OP_TIMELINE, PMID_OP_EVENT_WAITS, PMID_OP_PROC_USAGE, PMID_OP_FINISH_EVENT}) {
    if (shape % 2 != 0) ids.push_back(id);
    shape /= 2;
  }
  return ids;
}

template <class... Ts>
std::string as_in_memory(const Ts&... values) {
  return (std::string(reinterpret_cast<const char*>(&values), sizeof values) + ...);
}

/// A launch from node 1, as it travels. The runs follow it.
struct ForgedLaunch {
  std::string with(std::string_view runs = {}) const { return as_in_memory(*this) + std::string(runs); }

  std::uint32_t kind = 0xffff'0000;
  std::uint32_t set_number = 1;
  std::int64_t time = 0;
  std::uint64_t finish = std::uint64_t{1} << 48U | 1U;
  ProcessorId processor = ProcessorId::make(0, ProcessorKind::CPU, 0);
  std::array<std::uint64_t, 5> events_and_times{};
  std::int32_t priority = 0;
  std::uint32_t slot = 16;  // None.
  std::uint32_t details_bytes = 0;
  std::uint32_t name_bytes = 0;
  std::uint32_t payloads_bytes = 0;
  std::uint32_t requests_bytes = 0;
};

std::string forged_report(std::uint8_t outcome, std::uint8_t state, std::uint32_t origin_bytes) {
  return as_in_memory(0xffff'0001U, 1U, std::int64_t{0}, std::uint16_t{0}, outcome, state, origin_bytes);
}

/// Starts a runtime as node 0, while a bare transport joins as node 1 and calls `send`. Expects that node to
/// be dropped for `cause`.
void check_refusal(const std::function<void(transport::Transport&)>& send, const std::string& cause) {
  struct Dropped final : transport::Receiver {
    void receive(transport::Peer /*from*/, transport::Bytes /*frame*/) override {}
    void lose(transport::Peer /*peer*/, std::string_view /*cause*/) override { latch.count_down(); }
    std::latch latch{1};
  };
  const std::array<Listener, 2> listeners;
  const std::string secret = "the secret of this test's job";
  setenv("DEBRIEF_SECRET", secret.c_str(), 1);
  setenv("DEBRIEF_LISTENING_SOCKET", std::to_string(listeners[0].descriptor).c_str(), 1);
  std::future<void> other = std::async(std::launch::async, [&] {
    Dropped dropped;
    const auto line = transport::connect_tcp({.addresses = {listeners[0].address(), listeners[1].address()},
                                              .self = 1,
                                              .secret = secret,
                                              .listening_socket = listeners[1].descriptor});
    line->start(dropped);
    send(*line);
    line->flush(0);
    dropped.latch.wait();
  });
  const CapturedStderr errors;
  CHECK_REFUSED(Runtime({.cpus = 1, .peers = listeners[0].address() + ' ' + listeners[1].address()}),
                UsageError, cause);
  other.get();
  for (const char* name : {"DEBRIEF_SECRET", "DEBRIEF_LISTENING_SOCKET"}) unsetenv(name);
}

}  // namespace

TEST_CASE("a set of requests is sent once, until many others have taken its place", "[.job]") {
  const FreshRegions fresh;
  Job job;
  job.lead([&] {
    ProfileGroup("message").enable();
    const auto bytes_for = [&](int priority, long payload) {
      ProfilingRequest request = job.collector.request<OperationStatus>();
      const ProfilingRequestSet requests =
          Collector::set_of(request.set_priority(priority).add_user_data(payload));
      const double bytes = bytes_sent_by([&] { return job.cpu(1).spawn(job.nothing, {}, {requests}); });
      CHECK(job.collector.next().user_data<long>() == payload);
      return bytes;
    };
    const double whole = bytes_for(0, 1);
    const double brief = bytes_for(0, 2);
    CHECK(brief < whole);
    CHECK(bytes_for(1, 3) == whole);
    CHECK(bytes_for(0, 4) == brief);
    for (int priority = 2; priority < 100; ++priority) bytes_for(priority, 5);
    CHECK(bytes_for(0, 6) == whole);
  });
}

TEST_CASE("each launch keeps its own requests and payloads, whatever was sent before", "[.job]") {
  constexpr int threads = 3;
  constexpr int launches = 300;
  Job job;
  // There are more shapes than a node keeps, and one set in ten is too large to keep.
  std::array<std::multiset<std::string>, threads> payloads;
  const auto launch_all = [&](unsigned thread) {
    std::minstd_rand random(thread + 1);
    for (int launch = 0; launch < launches; ++launch) {
      const auto shape = static_cast<unsigned>(1 + random() % 31);
      ProfilingRequestSet requests;
      for (unsigned i = 0; i < (shape % 10 == 0 ? 60 : 1 + shape % 2); ++i) {
        const std::string payload =
            static_cast<char>(shape) + std::string(random() % 70, static_cast<char>(random()));
        requests.add_request(job.collector.request<>())
            .add_measurements(ids_of_shape(shape))
            .add_user_data(*payloads[thread].insert(payload));
      }
      job.cpu(1 + random() % 2).spawn(job.nothing, std::vector<std::byte>(random() % 9), {requests});
    }
  };
  job.lead([&] {
    {
      std::array<std::jthread, threads> launchers;
      for (unsigned thread = 0; thread < threads; ++thread)
        launchers[thread] = std::jthread(launch_all, thread);
    }
    std::multiset<std::string> sent;
    for (std::multiset<std::string>& some : payloads) sent.merge(some);
    std::multiset<std::string> heard;
    int wrong = 0;
    for (const OwnedProfilingResponse& response : job.collector.all()) {
      const auto shape = static_cast<unsigned char>(heard.emplace(response.user_text())->at(0));
      std::vector<ProfilingMeasurementID> present = ids_of_shape(31);
      std::erase_if(present, [&](ProfilingMeasurementID id) { return !response.has_measurement(id); });
      wrong += present == ids_of_shape(shape) ? 0 : 1;
    }
    CHECK(wrong == 0);
    CHECK((heard == sent));
  });
}

TEST_CASE("a node that sends a damaged launch or report is dropped") {
  const std::vector<std::byte> serialized = Collector::set_of(ProfilingRequest()).serialize();
  const std::string set(reinterpret_cast<const char*>(serialized.data()), serialized.size());
  const auto set_bytes = static_cast<std::uint32_t>(set.size());
  const std::vector<std::pair<std::string, std::string>> cases{
      {"ab", "cut short"},
      {ForgedLaunch().with().substr(0, 50), "cut short"},
      {ForgedLaunch{.kind = 0xffff'0009}.with(), "no known kind"},
      {ForgedLaunch{.finish = 1}.with(), "no finish event of its own"},
      {ForgedLaunch{.processor = ProcessorId::make(0, ProcessorKind::CPU, 77)}.with(), "has no"},
      {ForgedLaunch{.details_bytes = 8}.with("\xff\xff\xff\x0f...."), "what it sent was refused"},
      {ForgedLaunch{.name_bytes = UINT32_MAX}.with("name"), "cut short"},
      {ForgedLaunch{.slot = 3}.with(), "never sent"},
      {ForgedLaunch{.slot = 17}.with(), "fit no slot"},
      {ForgedLaunch{.slot = 3, .requests_bytes = 5000}.with(std::string(5000, '\0')), "fit no slot"},
      {ForgedLaunch{.slot = 3, .requests_bytes = 16}.with(std::string(16, 'x')), "damaged request set"},
      {ForgedLaunch{.payloads_bytes = 4}.with(as_in_memory(0U)), "more payloads than requests"},
      {ForgedLaunch{.payloads_bytes = 4, .requests_bytes = set_bytes}.with(as_in_memory(1U) + set),
       "cut short"},
      {forged_report(4, 1, 0), "report is of no known kind"},
      {forged_report(0, 3, 0), "report is of no known kind"},
      {forged_report(0, 2, 1), "cut short"},
  };
  for (const auto& damaged : cases) {
    check_refusal([&](transport::Transport& line) { line.send(0, std::as_bytes(std::span(damaged.first))); },
                  damaged.second);
  }
  check_refusal([&](transport::Transport& line) { line.queue_block(0, 1, serialized); }, "was not asked for");
}
