// Loading, and the figures that need no graph.
#include "analysis/rows.h"

TEST_CASE("a profile is constant, and has a row for each operation") {
  Script script;
  const auto profile = analysis::load_profile(diamond(script));
  static_assert(std::is_const_v<decltype(profile)::element_type>);
  REQUIRE(profile->operations.size() == 4);
  const analysis::Operation& last = profile->operations[operation_named(*profile, "last")];
  CHECK((last.waiting_time() == 40ms && last.queued_time() == 2ms && last.duration() == 10ms));
  CHECK(profile->tracks[last.track].name == "cpu 0");
  CHECK(profile->end == 52 * ms);
  CHECK(profile->counter_values_of(operation_named(*profile, "long")).begin()->value == 6);
  CHECK(profile->counter_values_of(0).empty());
  CHECK(profile->failure_of(0) == nullptr);
  CHECK_FALSE(profile->device_time(0).has_value());
}

TEST_CASE("loading tells its progress, and what the callback throws ends it") {
  const std::string file = DEBRIEF_SOURCES "/tests/kept/format-1.debrief";
  std::vector<double> fractions;
  analysis::load_profile(file, {.progress = [&](double fraction) { fractions.push_back(fraction); }});
  REQUIRE(fractions.size() > 1);
  CHECK(std::ranges::is_sorted(fractions));
  CHECK((fractions.front() >= 0 && fractions.back() == 1));
  const auto stop = [](double /*fraction*/) { throw std::range_error("enough"); };
  CHECK_REFUSED(analysis::load_profile(file, {.progress = stop}), std::range_error, "enough");
}

TEST_CASE("a file that is no recording is refused with a typed error") {
  const Scratch scratch;
  CHECK_REFUSED(analysis::load_profile(scratch / "file"), UsageError, "No such file");
  write_file(scratch / "file", "name,time\n");
  CHECK_REFUSED(analysis::load_profile(scratch / "file"), DecodeError, "not a Debrief recording");
}

TEST_CASE("a recording of format 1 gives its figures, with or without its dependencies") {
  const auto profile = analysis::load_profile(DEBRIEF_SOURCES "/tests/kept/format-1.debrief",
                                              {.with_dependencies = GENERATE(false, true)});
  const analysis::Summary summary = analysis::summarize(*profile);
  CHECK(summary.is_complete);
  CHECK(summary.elapsed == 3269484389ns);
  CHECK(row_named(summary.kinds, "count").total == 3983127120ns);
  CHECK(row_named(summary.kinds, "smooth").device_time == 5254823807ns);
  CHECK(row_named(summary.tracks, "node 1 cpu 0").operations == 198);
  CHECK_FALSE(row_named(summary.tracks, "node 1 cpu 0").pinned.has_value());
  CHECK(row_named(summary.counters, "perf::PAGE-FAULTS").total == 77);
  CHECK_FALSE(analysis::why_no_critical_path(*profile).has_value());
}

TEST_CASE("a summary has typed figures, and outlives its profile") {
  Script script;
  const OperationStatus failed{OperationStatus::TERMINATED_EARLY, 7};
  for (Timestamp i = 0; i < 4; ++i)
    script.add({.name = "solve", .start = 10 * i, .end = 11 * i + 1, .numbers = {{{"flops", 3}}}});
  script.add({.name = "check", .cpu = 1, .end = 40, .status = failed});
  const analysis::Summary summary = analysis::summarize(*analysis::load_profile(script.finish()));
  const analysis::KindFigures solve = summary.kinds.at(1);
  CHECK((solve.name == "solve" && solve.count == 4 && solve.total == 10ms));
  CHECK((solve.median == 2ms && solve.p99 == 4ms && solve.time.queued == 60ms));
  CHECK(summary.utilisation == (0.25 + 1) / 2);
  CHECK((summary.counters.at(0).total == 12 && summary.counters.at(0).mean == 3));
  CHECK((summary.failed == 1 && summary.failures.at(0).reason == "error 7"));
  CHECK(summary.failures.at(0).first == 40 * ms);
}

TEST_CASE("what is not known is absent, and not zero") {
  Script script(0);
  script.add_copy({}, MemoryId::make(0, MemoryKind::SYSTEM, 0), 8, 3, 3);
  script.add_instance(MemoryId::make(0, MemoryKind::SYSTEM, 0), 8, 3, 4);
  const analysis::Graph graph(analysis::load_profile(script.finish()));
  const analysis::Summary summary = analysis::summarize(graph.profile());
  CHECK_FALSE(summary.utilisation.has_value());
  CHECK_FALSE(summary.transfers.at(0).source.has_value());
  CHECK_FALSE(summary.transfers.at(0).bytes_per_second.has_value());
  CHECK_FALSE(analysis::find_parallelism(graph).value().speedup_bound.has_value());
}

TEST_CASE("activity and running totals follow the run") {
  Script script;
  script.add({.name = "long", .end = 40, .numbers = {{{"flops", 1}}}});
  script.add({.name = "short", .cpu = 1, .start = 10, .end = 15, .numbers = {{{"flops", 2}}}});
  const auto profile = analysis::load_profile(script.finish());
  const analysis::Activity activity = analysis::find_activity(*profile, 2);
  CHECK(activity.busy_processors.at(0) == std::vector{1.25, 1.0});
  CHECK(activity.queued == std::vector{0.5, 0.0});
  CHECK(analysis::find_activity(*profile, 0).queued.size() == 1);
  const auto points = analysis::find_running_totals(*profile).at(0).points;
  CHECK((points.at(0).time == 15 * ms && points.at(0).total == 2 && points.at(1).total == 3));
}

TEST_CASE("each sequence that is not UTF-8 becomes one replacement character") {
  using analysis::valid_utf8;
  CHECK(valid_utf8("aµ→\U0010FFFF") == "aµ→\U0010FFFF");
  CHECK(valid_utf8("\xff-\xe2\x86-\xe2\x86") == "\uFFFD-\uFFFD-\uFFFD");
  CHECK(valid_utf8("\xc0\xaf") == "\uFFFD\uFFFD");                      // An overlong form.
  CHECK(valid_utf8("\xed\xa0\x80") == "\uFFFD\uFFFD\uFFFD");            // A surrogate.
  CHECK(valid_utf8("\xf4\x90\x80\x80") == "\uFFFD\uFFFD\uFFFD\uFFFD");  // Past the last code.
}

TEST_CASE("a table of kinds gives back what it was given, however many rows it has") {
  const auto made_up = [](analysis::Index row) {
    const auto time = [row](int which) {
      return row % 7 != 0 ? std::optional(Duration(row * which)) : std::nullopt;
    };
    const auto sum = [row](double which) {
      return analysis::TotalDuration(row % 300 == 0 ? 1e25 : row * which);
    };
    return analysis::KindFigures{
        .kind = row,
        .name = std::string(row % 40, static_cast<char>('a' + row % 26)),
        .type = row % 2 == 0 ? OperationKind::TASK : OperationKind::CALLBACK,
        .count = std::uint64_t{row} << 40U,
        .failed = row % 3,
        .total = sum(1.5),
        .median = time(2),
        .p99 = time(3),
        .maximum = time(4),
        .time = {sum(5), sum(6), sum(7), sum(8)},
        .device_time = sum(9),
        .histogram =
            std::vector<analysis::KindFigures::Bucket>(row % 4, {Duration(row), Duration(2 * row), row + 1}),
        .source = row % 5 != 0 ? std::optional("a.cc:" + std::to_string(row % 11)) : std::nullopt,
        .running_median = time(10),
        .running_p99 = time(11),
        .waiting_median = time(12),
        .queued_median = time(13),
        .off_cpu = time(14),
        .longest = row % 7 != 0 ? row + 2 : analysis::none};
  };
  const auto fields = [](const analysis::KindFigures& kind) {
    std::vector<std::tuple<Duration, Duration, std::uint64_t>> buckets;
    buckets.reserve(kind.histogram.size());
    for (const auto& bucket : kind.histogram) buckets.emplace_back(bucket.from, bucket.to, bucket.count);
    return std::tuple(kind.kind, kind.name, kind.type, kind.count, kind.failed, kind.total, kind.median,
                      kind.p99, kind.maximum, kind.time.waiting, kind.time.queued, kind.time.running,
                      kind.time.blocked, kind.device_time, buckets, kind.source, kind.running_median,
                      kind.running_p99, kind.waiting_median, kind.queued_median, kind.off_cpu, kind.longest);
  };
  analysis::KindTable table;
  for (analysis::Index row = 0; row < 1000; ++row) table.push_back(made_up(row));
  REQUIRE(table.size() == 1000);
  for (analysis::Index row = 0; const analysis::KindFigures& kind : table)
    REQUIRE((fields(kind) == fields(made_up(row++))));
  CHECK_THROWS_AS(table.at(1000), std::out_of_range);
}
