// The figures of `report`, and `dump`.
#include <sys/resource.h>

#include "command/command.h"
#include "command/script.h"
#include "support/sanitizers.h"

TEST_CASE("a report has each kind's statistics, and where the time went") {
  Script script(3);
  for (Timestamp length = 1, now = 0; length <= 100; now += length++)
    script.add({"solve", 0, 0, now / 2, now, now + length});
  script.add({"other", 1, 0, 0, 0, 505});
  const std::string file = script.finish();
  const Json report = report_on(file);
  const Json solve = named(report["kinds"], "solve");
  CHECK(solve["count"] == 100);
  CHECK(solve["total_ns"] == 5050 * ms);
  CHECK(solve["median_ns"] == 50 * ms);
  CHECK(solve["p99_ns"] == 99 * ms);
  CHECK(solve["max_ns"] == 100 * ms);
  CHECK(solve["waiting_ns"] == 83300 * ms);
  CHECK(solve["queued_ns"] == 83350 * ms);
  CHECK(report["processors"][0]["utilisation"] == 1.0);
  CHECK(report["processors"][1]["utilisation"] == 0.1);
  CHECK(report["processors"][2]["utilisation"] == 0.0);
  CHECK(report["complete"] == true);
  CHECK_THAT(printed_by({"report", file}), mentions("5.05 s") && mentions("99.0 ms") && mentions("10.0%"));
}

TEST_CASE("a report has the bandwidth of each memory pair, and the peak of each memory") {
  const MemoryId host = MemoryId::make(0, MemoryKind::SYSTEM, 0);
  const MemoryId other = MemoryId::make(0, MemoryKind::SYSTEM, 1);
  Script script;
  script.add_copy(host, other, 3'000'000, 0, 1);
  script.add_copy(host, other, 5'000'000, 5, 8);
  script.add_copy(other, host, 1000, 19, 20);
  script.add_instance(host, 100, 0, 10);
  script.add_instance(host, 50, 5, 20);
  script.add_instance(host, 80, 10, 20);
  const Json report = report_on(script.finish());
  CHECK(report["transfers"].size() == 2);
  CHECK(report["transfers"][0]["bytes"] == 8'000'000);
  CHECK(report["transfers"][0]["bytes_per_second"] == 2e9);
  CHECK(report["memories"][0]["peak_bytes"] == 150);
  CHECK(report["memories"][0]["peak_at_ns"] == 5 * ms);
}

TEST_CASE("a report has counters, and failures with the causes before their consequences") {
  Script script;
  const OperationStatus poisoned{OperationStatus::TERMINATED_EARLY, Faults::ERROR_POISONED_EVENT};
  const OperationStatus threw{OperationStatus::TERMINATED_EARLY, Faults::ERROR_UNCAUGHT_EXCEPTION,
                              ByteArray(detail::bytes_of(std::string_view("singular")))};
  script.add({.name = "victim", .end = 1, .status = poisoned});
  for (int i = 0; i < 2; ++i)
    script.add({.name = "solve", .end = 2, .status = threw, .numbers = {{{"flops", 1.5}}}});
  const std::string file = script.finish();
  const Json report = report_on(file);
  CHECK(report["failures"][0]["reason"] == "threw: singular");
  CHECK(report["failures"][0]["count"] == 2);
  CHECK(report["failures"][1]["name"] == "victim");
  CHECK(named(report["counters"], "flops")["total"] == 3.0);
  CHECK_THAT(printed_by({"report", file}), mentions("threw: singular") && mentions("flops"));
}

TEST_CASE("waits past those that are listed are not busy time") {
  Script script(1);
  script.add({.name = "waiter", .end = 100, .unlisted_waits = 75});
  const Json report = report_on(script.finish());
  CHECK(report["time"]["blocked_ns"] == 75 * ms);
  CHECK(report["processors"][0]["utilisation"] == 0.25);
}

TEST_CASE("a small file that unpacks to millions of entries is refused") {
  Script script;
  for (int i = 0; i < 30; ++i) script.add_blocked_task(limits::recorded_waits);
  const Outcome outcome = debrief_command({"report", script.finish()});
  CHECK(outcome.code == 1);
  CHECK_THAT(outcome.errors, mentions("more than any real run"));
}

TEST_CASE("a recording without operations gives empty outputs") {
  Script script;
  const std::string file = script.finish();
  CHECK(report_on(file)["critical_path"].is_null());
  CHECK_THAT(printed_by({"report", file}), mentions("0 operations") && !mentions("nan"));
  CHECK(printed_by({"dump", file}).empty());
  CHECK_THAT(printed_by({"diff", file, file, "--fail-over", "0"}), !mentions("nan"));
  CHECK(Json::accept(printed_by({"export", file, "-f", "chrome", "-o", "-"})));
  CHECK_THAT(printed_by({"report", file, "--html", "-"}), mentions("</html>"));
}

TEST_CASE("dump prints one object for each response") {
  Script script;
  std::istringstream lines(printed_by({"dump", diamond(script)}));
  std::vector<Json> responses;
  for (std::string line; std::getline(lines, line);) responses.push_back(Json::parse(line));
  REQUIRE(responses.size() == 4);
  CHECK(responses[3]["OperationIdentity"]["name"] == "last");
  CHECK(responses[3]["OperationTimeline"]["start_time"] == 42 * ms);
}

TEST_CASE("an option is never taken for another's missing value") {
  const Outcome outcome = debrief_command(
      GENERATE(values<std::vector<std::string>>({{"report", "file", "--html", "--json"},
                                                 {"export", "file", "-f", "csv", "-o", "--to=1"},
                                                 {"run", "-o", "--fail-fast", "--", "true"}})));
  CHECK(outcome.code == 2);
  CHECK_THAT(outcome.errors, mentions("needs a value"));
}

TEST_CASE("a transfer's track names another node once") {
  Script script;
  script.add_copy(MemoryId::make(1, MemoryKind::SYSTEM, 2), MemoryId::make(0, MemoryKind::SYSTEM, 0), 8, 0,
                  1);
  CHECK_THAT(printed_by({"export", script.finish(), "-f", "csv", "-o", "-"}),
             mentions("system memory 0 ← node 1 system memory 2"));
}

TEST_CASE("every reader refuses a bad file in one line, and reads what is intact of a damaged one") {
  Script script;
  const std::string good = diamond(script);
  const std::string bad = script.scratch / "bad";
  const std::vector<std::string> command = GENERATE_COPY(values<std::vector<std::string>>(
      {{"report"}, {"report", "--html", "-"}, {"export", "-f", "csv", "-o", "-"}, {"dump"}, {"diff"}}));
  const auto read = [&] {
    std::vector<std::string> words = command;
    words.push_back(bad);
    if (command[0] == "diff") words.push_back(good);
    return debrief_command(words);
  };
  const auto check_refused = [&](const std::string& cause) {
    const Outcome outcome = read();
    CHECK(outcome.code == 1);
    CHECK_THAT(outcome.errors, mentions(cause) && mentions(bad));
    CHECK(std::ranges::count(outcome.errors, '\n') == 1);
  };
  check_refused("No such file");
  write_file(bad, "");
  check_refused("is empty");
  write_file(bad, "name,time\n");
  check_refused("not a Debrief recording");
  write_file(bad, read_file(good).substr(0, 16) + std::string("\2\0\0\0 and other", 14));
  check_refused("newer Debrief");

  write_file(bad, "some damage" + read_file(good));
  const Outcome outcome = read();
  CHECK(outcome.code == 3);
  CHECK_THAT(outcome.out + outcome.errors, mentions("11 of the file's"));
  CHECK_THAT(outcome.out, mentions("last"));
}

TEST_CASE("a report lists 1,000 reasons for failure, and counts the rest") {
  Script script;
  for (int i = 0; i <= 1000; ++i) {
    script.add(
        {.name = "task", .status = {OperationStatus::TERMINATED_EARLY, 1, ByteArray(std::to_string(i))}});
  }
  const Json report = report_on(script.finish());
  CHECK((report["failures"].size() == 1000 && report["unlisted_failures"] == 1));
}

// A sanitizer cannot lay out its memory under such a limit.
#if !DEBRIEF_UNDER_SANITIZER
TEST_CASE("a report of many batches is the same where no thread can be started") {
  Script script;
  EventId last;
  for (Timestamp i = 0; i < 12'000; ++i)
    last = script.add({.name = "link", .ready = i, .start = i, .end = i + 1, .after = last});
  const std::string file = script.finish();
  const std::string with_threads = printed_by({"report", file, "--json"});

  // The limit is also the size of a new thread's stack, and this is more than a process can map.
  rlimit usual{};
  getrlimit(RLIMIT_STACK, &usual);
  const rlimit vast{rlim_t{1} << 57U, usual.rlim_max};
  if (setrlimit(RLIMIT_STACK, &vast) != 0)
    WARN("the hard limit on stacks is too low to keep threads from starting");
  const Outcome without = debrief_command({"report", file, "--json"});
  setrlimit(RLIMIT_STACK, &usual);
  CHECK(without.code == 0);
  CHECK((without.out == with_threads));
}
#endif
