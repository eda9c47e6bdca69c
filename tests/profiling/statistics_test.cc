#include <debrief/profiling/statistics.h>

#include <algorithm>
#include <random>
#include <sstream>
#include <thread>

#include "responses_to_learn.h"
#include "support/catch.h"

using namespace debrief;
using namespace std::chrono_literals;

TEST_CASE("live statistics give quantiles within a percent, and the mean exactly") {
  std::mt19937_64 random(1);
  std::lognormal_distribution<double> spread(12, 4);
  const LiveStatistics statistics;
  std::vector<Timestamp> lengths;
  double sum = 0;
  for (int i = 0; i < 5000; ++i) {
    const Timestamp length = lengths.emplace_back(static_cast<Timestamp>(spread(random)));
    sum += static_cast<double>(length);
    MadeUp{.length = length, .queued = 2 * length, .blocked = 777}.give_to(statistics);
  }
  std::ranges::sort(lengths);
  const KindStatistics kind = statistics.whole().kinds.at(0);
  CHECK(kind.count == 5000);
  CHECK(kind.running.mean()->count() == std::llround(sum / 5000));
  CHECK(kind.running.quantile(0)->count() == lengths.front());
  CHECK(kind.running.quantile(1)->count() == lengths.back());
  for (std::size_t rank = 5; rank < 5000; rank += 5) {
    const auto exact = static_cast<double>(lengths[rank - 1]);
    const double fraction = static_cast<double>(rank) / 5000;
    REQUIRE(std::abs(static_cast<double>(kind.running.quantile(fraction)->count()) - exact) <= exact / 100);
    REQUIRE(std::abs(static_cast<double>(kind.queueing.quantile(fraction)->count()) - 2 * exact) <=
            exact / 50);
  }
  CHECK_THROWS_AS(kind.running.quantile(99), UsageError);
}

TEST_CASE("recent statistics forget what is older than their window") {
  const LiveStatistics statistics({.window = 1s});
  const Timestamp start = (Clock::now() / 1'000'000'000 + 1) * 1'000'000'000;
  for (Timestamp i = 0; i < 5000; ++i)
    MadeUp{.start = start + i * 1'000'000, .length = i < 3000 ? 200 : 30, .fails = i % 10 == 0}.give_to(
        statistics);
  const Timestamp now = start + 5'000'000'000;
  const KindStatistics recent = statistics.recent(now).kinds.at(0);
  CHECK(recent.count == 1000);
  CHECK(recent.failures == 100);
  CHECK(recent.rate == 1000);
  CHECK(recent.running.count() == 900);
  CHECK(recent.running.quantile(0.99) == 30ns);
  CHECK(statistics.whole(now).kinds.at(0).running.quantile(0.5) == 200ns);
  CHECK(statistics.recent(now + 2'000'000'000).kinds.empty());
  CHECK_THROWS_AS(LiveStatistics({.window = 0s}), UsageError);
}

TEST_CASE("live statistics split kinds by a tag, up to their limit") {
  const LiveStatistics statistics({.by_tag = "i", .most_kinds = 3});
  MadeUp{}.give_to(statistics);
  for (std::int64_t i = 0; i < 10; ++i) MadeUp{.tags = {.tags = {{"i", i % 5}}}}.give_to(statistics);
  const StatisticsSnapshot snapshot = statistics.whole();
  REQUIRE(snapshot.kinds.size() == 4);
  CHECK(snapshot.find("task")->count == 1);
  CHECK(snapshot.find("task", "1")->count == 2);
  CHECK(snapshot.find("task", "2") == nullptr);
  CHECK(snapshot.find("(other kinds)")->count == 6);
}

TEST_CASE("snapshots travel as bytes, and merge to what one object would have given") {
  const LiveStatistics both;
  const std::array<LiveStatistics, 2> halves{LiveStatistics(), LiveStatistics()};
  for (std::size_t i = 0; i < 999; ++i) {
    const MadeUp task{.name = i % 3 == 0 ? "line\n\xff" : "b",
                      .length = static_cast<Timestamp>(i * i),
                      .fails = i % 7 == 0};
    task.give_to(both);
    task.give_to(halves.at(i % 2));
  }
  StatisticsSnapshot merged;
  for (const LiveStatistics& half : halves) {
    const StatisticsSnapshot own = half.whole();
    std::vector<std::byte> bytes = own.serialize();
    CHECK(StatisticsSnapshot::deserialize(bytes) == own);
    merged.merge(StatisticsSnapshot::deserialize(bytes));
    bytes.pop_back();
    CHECK_THROWS_AS(StatisticsSnapshot::deserialize(bytes), DecodeError);
  }
  REQUIRE(merged.kinds.size() == 2);
  for (const KindStatistics& kind : both.whole().kinds) {
    CHECK(merged.find(kind.name)->failures == kind.failures);
    CHECK(merged.find(kind.name)->running == kind.running);
  }
  CHECK(std::ranges::count((std::ostringstream() << merged).str(), '\n') == 3);
}

TEST_CASE("live statistics are fed and read by several threads, and may go before their callables") {
  std::optional<LiveStatistics> statistics(std::in_place);
  {
    std::vector<std::jthread> threads(3);
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] {
        for (int i = 0; i < 300; ++i) {
          Profiled(*statistics, "call", LiveStatistics::requests(), [] {})();
          statistics->recent();
        }
      });
    }
  }
  CHECK(statistics->whole().find("call")->running.count() == 900);
  const Profiled late(*statistics, "late", LiveStatistics::requests(), [] { return 1; });
  statistics.reset();
  CHECK(late() == 1);
}
