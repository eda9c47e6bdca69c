// A recorder never holds up or ends its program, whatever becomes of its file, its memory or its process.
#include <debrief/profiling.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <random>
#include <thread>

#include "support/catch.h"
#include "support/output.h"
#include "support/recorded.h"
#include "support/sanitizers.h"
#include "support/scratch.h"

using namespace debrief;

namespace {

/// Adds responses with so many bytes that do not compress.
void add_noisy(Recorder& recorder, int count, std::size_t bytes = 8) {
  std::mt19937_64 random(static_cast<std::uint64_t>(count));
  std::vector<std::uint64_t> noise(bytes / 8);
  for (int i = 0; i < count; ++i) {
    std::ranges::generate(noise, std::ref(random));
    ProfilingRequestSet requests;
    requests.add_request(Recorder::request().add_user_data(std::as_bytes(std::span(noise))));
    Profiled(recorder, "noisy", requests, [] {})();
  }
}

std::jthread server_of(Recorder& recorder, bool is_served) {
  if (!is_served) return {};
  return std::jthread([&recorder](const std::stop_token& stop) { recorder.serve(stop); });
}

struct Fifo {
  Fifo() { mkfifo(fifo.c_str(), 0600); }

  /// Until the last writer has gone.
  std::jthread copy_out() const {
    return std::jthread([this] { write_file(copy, read_file(fifo)); });
  }

  const Scratch scratch;
  const std::string fifo = scratch / "fifo";
  const std::string copy = scratch / "copy";
  const CapturedStderr errors;
};

template <class Body>
int exit_code_of_child(Body body) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    body();
    std::_Exit(0);
  }
  int status = 0;
  waitpid(child, &status, 0);
  return status;
}

}  // namespace

TEST_CASE_METHOD(Fifo, "a FIFO gets everything, whether its reader comes early or late") {
  const bool is_served = GENERATE(false, true);
  const bool is_early = GENERATE(false, true);
  {
    std::jthread reader;
    if (is_early) reader = copy_out();
    Recorder recorder(fifo);
    const std::jthread server = server_of(recorder, is_served);
    add_noisy(recorder, 100, 16384);
    if (!is_early) reader = copy_out();
  }
  CHECK(Recorded(copy).responses.size() == 100);
  CHECK(Recorded(copy).gaps.empty());
  CHECK(errors.text().empty());
}

TEST_CASE_METHOD(Fifo, "recorders that share a FIFO do not mix their chunks") {
  {
    const std::jthread reader = copy_out();
    Recorder one(fifo);
    Recorder other(fifo);
    const std::array servers{server_of(one, true), server_of(other, true)};
    const std::jthread beside([&] { add_noisy(other, 300, 16384); });
    add_noisy(one, 200, 16384);
  }
  CHECK(Recorded(copy).responses.size() == 500);
  CHECK(Recorded(copy).gaps.empty());
}

TEST_CASE_METHOD(Fifo,
                 "while its file stalls the program goes on in bounded memory, and the loss is counted") {
  const bool is_served = GENERATE(false, true);
  constexpr int count = 4096;  // 64 MiB.
  {
    std::jthread reader;
    Recorder recorder(fifo);
    const std::jthread server = server_of(recorder, is_served);
    add_noisy(recorder, count, 16384);
    reader = copy_out();
  }
  const Recorded recorded(copy);
  const std::string lacking = std::to_string(count - recorded.responses.size());
  CHECK(read_file(copy).size() < 40U << 20U);
  CHECK(recorded.gaps == lacking + " responses could not be written\n");
  CHECK_THAT(errors.text(), mentions("does not keep up") && mentions("lacks " + lacking + " of 4096"));
}

TEST_CASE_METHOD(Fifo, "closing gives up on a FIFO that nothing reads") {
  {
    Recorder recorder(fifo);
    const std::jthread server = server_of(recorder, true);
    add_noisy(recorder, 10);
    recorder.close();
  }
  CHECK_THAT(errors.text(), mentions("nothing reads it") && mentions("lacks 10 of 10"));
}

TEST_CASE_METHOD(Fifo, "a reader that goes away raises no signal") {
  const int reader = open(fifo.c_str(), O_RDONLY | O_NONBLOCK);
  {
    Recorder recorder(fifo);
    close(reader);
    add_noisy(recorder, 10);
  }
  CHECK_THAT(errors.text(), mentions("Broken pipe") && mentions("lacks 10 of 10"));
}

TEST_CASE("a burst of more than the recorder can hold loses nothing on a disk") {
  const Scratch scratch;
  {
    Recorder recorder(scratch / "file");
    const std::jthread server = server_of(recorder, true);
    std::array<std::jthread, 8> threads;
    for (std::jthread& thread : threads) thread = std::jthread([&] { add_noisy(recorder, 512, 16384); });
  }
  RecordingReader reader(scratch / "file");
  reader.read(RecordingReader::Visitor());
  CHECK(reader.processes().at(0).read == 4096);
  CHECK(reader.gaps().empty());
}

TEST_CASE("a forked child neither writes nor waits for its parent's recorder") {
  const Scratch scratch;
  {
    std::optional<Recorder> recorder(scratch / "file");
    add_noisy(*recorder, 5);
    // It always holds some lock.
    const std::jthread flusher([&](const std::stop_token& stop) {
      while (!stop.stop_requested()) recorder->flush();
    });
    for (int i = 0; i < 20; ++i) {
      CHECK(exit_code_of_child([&] {
              recorder->add(EventLink());
              recorder->flush();
              recorder.reset();
            }) == 0);
    }
  }
  const Recorded recorded(scratch / "file");
  CHECK(recorded.responses.size() == 5);
  CHECK(recorded.links.empty());
  CHECK(recorded.gaps.empty());
}

TEST_CASE("a forked child's own recorder joins its parent's recording") {
  const Scratch scratch;
  {
    Recorder recorder(scratch / "file");
    add_noisy(recorder, 5);
    CHECK(exit_code_of_child([&] {
            Recorder own(scratch / "file");
            add_noisy(own, 3);
          }) == 0);
  }
  const Recorded recorded(scratch / "file");
  REQUIRE(recorded.processes.size() == 2);
  CHECK(recorded.processes[0].read == 5);
  CHECK(recorded.processes[1].read == 3);
  CHECK(recorded.processes[0].run == recorded.processes[1].run);
  CHECK(recorded.processes[0].identity != recorded.processes[1].identity);
}

#if !DEBRIEF_UNDER_SANITIZER  // Whose allocators end the process.
TEST_CASE("what there is no memory for is dropped and counted") {
  const Scratch scratch;
  const CapturedStderr errors;
  {
    Recorder source(scratch / "source");
    add_noisy(source, 1);
  }
  const Recorded source(scratch / "source");
  CHECK(exit_code_of_child([&] {
          Recorder recorder(scratch / "file");
          recorder.add(source.responses[0]);
          recorder.flush();
          recorder.add(EventLink());
          rlimit usual{};
          getrlimit(RLIMIT_DATA, &usual);
          const rlimit nothing{1, usual.rlim_max};
          setrlimit(RLIMIT_DATA, &nothing);
          const auto use_up_memory = [&] {
            for (const std::size_t size : {std::size_t{65536}, std::size_t{1024}, sizeof(EventLink)}) {
              // NOLINTNEXTLINE(clang-analyzer-unix.Malloc): using it up is the point.
              for (void* volatile block = &usual; block != nullptr;) block = std::malloc(size);
            }
          };
          use_up_memory();
          recorder.flush();
          use_up_memory();
          recorder.add(source.responses[0]);
          setrlimit(RLIMIT_DATA, &usual);
          recorder.add(source.responses[0]);
        }) == 0);
  const Recorded recorded(scratch / "file");
  CHECK(recorded.responses.size() == 2);
  CHECK(recorded.gaps == "1 response could not be written\nthe file lacks 1 link\n");
}
#endif

TEST_CASE("several threads may close a recorder while others add to it") {
  const Scratch scratch;
  const CapturedStderr errors;
  {
    Recorder recorder(scratch / "file");
    const std::jthread server = server_of(recorder, true);
    std::array<std::jthread, 4> threads;
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] {
        add_noisy(recorder, 2000);
        recorder.close();
      });
    }
  }
  CHECK(Recorded(scratch / "file").responses.size() >= 2000);
  CHECK(Recorded(scratch / "file").gaps.empty());
}

TEST_CASE("a second recorder replaces the first's recording only once that is closed") {
  const Scratch scratch;
  const CapturedStderr errors;
  for (const int count : {1, 2}) {
    Recorder recorder(scratch / "file");
    add_noisy(recorder, count);
    if (count == 2) Recorder(scratch / "file").add(EventLink());
  }
  CHECK(Recorded(scratch / "file").responses.size() == 2);
  CHECK(Recorded(scratch / "file.2").links.size() == 1);
  CHECK(errors.lines() == 1);
}
