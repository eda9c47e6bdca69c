// The recorder and the reader, without the runtime.
#include <debrief/profiling.h>
#include <sys/resource.h>

#include <random>
#include <thread>

#include "support/catch.h"
#include "support/output.h"
#include "support/recorded.h"
#include "support/scratch.h"

using namespace debrief;
using namespace debrief::ProfilingMeasurements;

namespace {

void add_named(Recorder& recorder, const std::string& name) {
  const ProfilingRequestSet requests = Recorder::requests();
  ProfilingMeasurementCollection collection(recorder);
  collection.import_requests(requests);
  collection.add_measurement(OperationIdentity{.name = name});
  collection.send_responses();
}

constexpr int chunks = 5;
constexpr int per_chunk = 20;

/// Returns where each chunk of responses begins, and where the last ends.
std::vector<std::size_t> record_chunks(const std::string& path) {
  Recorder recorder(path);
  std::vector<std::size_t> starts{std::filesystem::file_size(path)};
  for (int chunk = 0; chunk < chunks; ++chunk) {
    recorder.flush();  // This postpones the one that is due by time.
    for (int i = 0; i < per_chunk; ++i) add_named(recorder, "chunk " + std::to_string(chunk));
    recorder.flush();
    starts.push_back(std::filesystem::file_size(path));
  }
  return starts;
}

std::string noise(std::size_t size) {
  std::mt19937 random(7);  // NOLINT(cert-msc32-c,cert-msc51-cpp): tests are seeded.
  std::string bytes(size, '\0');
  for (char& byte : bytes) byte = static_cast<char>(random());
  return bytes;
}

}  // namespace

TEST_CASE("a recorder is a sink for wrapped callables, and a reader gives their responses back") {
  const Scratch scratch;
  {
    Recorder recorder(scratch / "file");
    CHECK(Profiled(recorder, "answer", Recorder::requests(), [] { return 42; })() == 42);
    Profiled failing(recorder, "failing", Recorder::requests(), [] { throw std::runtime_error("no luck"); });
    CHECK_THROWS_AS(failing(), std::runtime_error);
  }
  const Recorded recorded(scratch / "file");
  REQUIRE(recorded.responses.size() == 2);
  CHECK(recorded.responses[0].get<OperationIdentity>()->name == "answer");
  CHECK(recorded.responses[0].get<OperationTimeline>()->is_valid());
  CHECK(recorded.responses[1].get<OperationStatus>()->error_details.text() == "no luck");
  CHECK(recorded.gaps.empty());
  CHECK(recorded.processes.at(0).has_ended);
  CHECK_THAT(recorded.processes.at(0).command.at(0), mentions("profiling-tests"));
}

TEST_CASE("responses and links come back byte for byte") {
  const Scratch scratch;
  record_chunks(scratch / "first");
  const Recorded first(scratch / "first");
  const EventLink link{EventLink::WAIT, {1}, {2}, {3}, 5, 4};
  {
    Recorder recorder(scratch / "second");
    for (const ProfilingResponse& response : first.responses) recorder.add(response);
    recorder.add(link);
  }
  const Recorded second(scratch / "second");
  const auto bytes = [](const ProfilingResponse& each) { return detail::text_of(each.bytes()); };
  CHECK(second.responses.size() == std::size_t{chunks} * per_chunk);
  CHECK(std::ranges::equal(first.responses, second.responses, {}, bytes, bytes));
  CHECK(second.links == std::vector{link});
}

TEST_CASE("many threads and several recorders share one file, served or not") {
  const bool is_served = GENERATE(false, true);
  const Scratch scratch;
  {
    Recorder one(scratch / "file");
    Recorder other(scratch / "file", {.append = true});
    std::jthread server;
    if (is_served) server = std::jthread([&](const std::stop_token& stop) { one.serve(stop); });
    std::vector<std::jthread> threads;
    threads.reserve(6);
    for (int thread = 0; thread < 6; ++thread) {
      threads.emplace_back([&, thread] {
        for (int i = 0; i < 4000; ++i) add_named(thread < 4 ? one : other, std::to_string(thread));
      });
    }
  }
  const Recorded recorded(scratch / "file");
  CHECK(recorded.gaps.empty());
  CHECK(recorded.processes.size() == 2);
  CHECK(recorded.count_by_name() ==
        std::map<std::string, int>{
            {"0", 4000}, {"1", 4000}, {"2", 4000}, {"3", 4000}, {"4", 4000}, {"5", 4000}});
}

TEST_CASE("a recording is written as the run goes, and says so while it is open") {
  const Scratch scratch;
  Recorder recorder(scratch / "file");
  for (int i = 0; i < 20000; ++i) add_named(recorder, "task");
  const Recorded recorded(scratch / "file");
  CHECK(recorded.responses.size() > 15000);
  CHECK_THAT(recorded.gaps, mentions("did not close"));
  CHECK(!recorded.is_damaged);
}

TEST_CASE("a recording that is cut off anywhere gives its whole chunks, and says that it is incomplete") {
  const Scratch scratch;
  const std::vector<std::size_t> starts = record_chunks(scratch / "file");
  const std::string bytes = read_file(scratch / "file");
  for (std::size_t size = starts[0]; size < bytes.size(); size += 3) {
    write_file(scratch / "cut", bytes.substr(0, size));
    const Recorded recorded(scratch / "cut");
    const auto whole = std::ranges::count_if(starts, [&](std::size_t end) { return end <= size; }) - 1;
    CAPTURE(size);
    REQUIRE(std::ssize(recorded.responses) == whole * per_chunk);
    REQUIRE_THAT(recorded.gaps, mentions("did not close"));
    REQUIRE(!recorded.is_damaged);
  }
}

TEST_CASE("a changed byte costs its chunk and no more, and the loss is counted") {
  const Scratch scratch;
  const std::vector<std::size_t> starts = record_chunks(scratch / "file");
  const std::string bytes = read_file(scratch / "file");
  const Recorded intact(scratch / "file");
  for (std::size_t place = starts[2]; place < starts[3]; ++place) {
    std::string changed = bytes;
    changed[place] = static_cast<char>(~changed[place]);
    write_file(scratch / "changed", changed);
    const Recorded recorded(scratch / "changed");
    CAPTURE(place);
    std::map<std::string, int> expected = intact.count_by_name();
    if (recorded.is_damaged) {  // Some of zstd's bits make no difference.
      expected.erase("chunk 2");
      REQUIRE_THAT(recorded.gaps, mentions("lost 20 responses") && mentions("damaged"));
    }
    REQUIRE(recorded.count_by_name() == expected);
  }
}

TEST_CASE("a file that cannot be read is refused with the cause") {
  const Scratch scratch;
  const std::size_t first_chunk = record_chunks(scratch / "file")[0];
  std::string bytes = read_file(scratch / "file").substr(0, first_chunk);
  const auto open = [&](const std::string& contents) {
    write_file(scratch / "bad", contents);
    return RecordingReader(scratch / "bad");
  };
  CHECK_REFUSED(RecordingReader(scratch / "missing"), UsageError, "No such file");
  CHECK_REFUSED(RecordingReader(scratch / "."), UsageError, "directory");
  CHECK_REFUSED(RecordingReader("/dev/zero"), UsageError, "not a regular file");
  CHECK_REFUSED(open(""), DecodeError, "is empty");
  CHECK_REFUSED(open(noise(100000)), DecodeError, "not a Debrief recording");
  CHECK_REFUSED(open(bytes.substr(0, 20) + noise(500)), DecodeError, "no part of it is intact");
  CHECK_REFUSED(open("a program with the signature " + bytes.substr(0, 16) + "in it"), DecodeError,
                "not a Debrief");
  bytes[16] = 99;
  CHECK_REFUSED(open(bytes), DecodeError, "format 99, from a newer Debrief");
  CHECK_REFUSED(Recorder(scratch / "no/such/place"), UsageError, "No such file");
}

TEST_CASE("a recording must begin within the first 16 MiB of its file") {
  const Scratch scratch;
  record_chunks(scratch / "file");
  const std::string late = std::string((16U << 20U) - 1, 'x') + read_file(scratch / "file");
  write_file(scratch / "late", late);
  CHECK(Recorded(scratch / "late").responses.size() == std::size_t{chunks} * per_chunk);
  write_file(scratch / "late", 'x' + late);
  CHECK_REFUSED(RecordingReader(scratch / "late"), DecodeError, "not a Debrief recording");
}

TEST_CASE("a chunk that unpacks to more than the limit is passed over") {
  const Scratch scratch;
  record_chunks(scratch / "file");
  const std::string bytes = read_file(scratch / "file");
  std::string bomb = bytes.substr(0, 20) + std::string("\x28\xb5\x2f\xfd\x04\x38", 6);
  for (int block = 0; block < 100000; ++block) bomb.append("\x02\x00\x10\x00", 4);  // 128 KiB of zeros each.
  write_file(scratch / "bomb", bomb + bytes);
  const Recorded recorded(scratch / "bomb");
  CHECK(recorded.is_damaged);
  CHECK(recorded.responses.size() == std::size_t{chunks} * per_chunk);
}

TEST_CASE("recordings can be joined, and a missing node is noticed") {
  const Scratch scratch;
  for (const NodeId node : {NodeId{0}, NodeId{1}}) {
    Recorder recorder(scratch / std::to_string(node), {.host = {.job = 5, .node = node, .nodes = 2}});
    add_named(recorder, "task");
  }
  CHECK_THAT(Recorded(scratch / "1").gaps, mentions("only 1 of the job's 2 nodes"));
  write_file(scratch / "both", read_file(scratch / "1") + read_file(scratch / "0"));
  CHECK(Recorded(scratch / "both").gaps.empty());
  CHECK(Recorded(scratch / "both").responses.size() == 2);
  write_file(scratch / "twice", read_file(scratch / "both") + read_file(scratch / "0"));
  CHECK_THAT(Recorded(scratch / "twice").gaps, mentions("some chunks twice"));
  CHECK(Recorded(scratch / "twice").is_damaged);
}

TEST_CASE("a full disk is reported once, and throws nothing") {
  const CapturedStderr errors;
  {
    Recorder recorder("/dev/full");
    for (int i = 0; i < 5000; ++i) add_named(recorder, "task");
  }
  CHECK_THAT(errors.text(), mentions("No space left") && mentions("lacks 5000 of 5000 responses"));
  CHECK(errors.lines() == 2);
}

TEST_CASE("when there is room again the recording goes on, and counts what it lacks") {
  const Scratch scratch;
  const CapturedStderr errors;
  {
    Recorder recorder(scratch / "file");
    add_named(recorder, "before");
    recorder.flush();
    rlimit usual{};
    getrlimit(RLIMIT_FSIZE, &usual);
    const rlimit tight{std::filesystem::file_size(scratch / "file") + 50, usual.rlim_max};
    setrlimit(RLIMIT_FSIZE, &tight);
    add_named(recorder, "meanwhile");
    recorder.flush();
    setrlimit(RLIMIT_FSIZE, &usual);
    add_named(recorder, "after");
  }
  const Recorded recorded(scratch / "file");
  CHECK(recorded.count_by_name() == std::map<std::string, int>{{"before", 1}, {"after", 1}});
  CHECK(recorded.gaps == "1 response could not be written\n");
}

TEST_CASE("what comes after the closing is dropped with a warning") {
  const Scratch scratch;
  const CapturedStderr errors;
  Recorder recorder(scratch / "file");
  recorder.close();
  add_named(recorder, "late");
  CHECK_THAT(errors.text(), mentions("after its closing"));
  CHECK(Recorded(scratch / "file").responses.empty());
}
