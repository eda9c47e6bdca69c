// `report --from`, `--to` and `--last`.
#include "command/command.h"

namespace {

double sum_of_column(const Json& report, const char* table, const char* column) {
  double sum = 0;
  for (const Json& row : report[table]) sum += row[column].is_null() ? 0 : row[column].get<double>();
  return sum;
}

}  // namespace

// Between them the files have several programs and nodes, callbacks, transfers, device work and regions.
TEST_CASE("the reports of two windows that meet add up to that of the run") {
  for (const auto& [name, border] : {std::pair("format-1", 1'000'000'000LL),
                                     {"format-1", 3'000'000'000LL},
                                     {"format-1-regions", 6'000'000LL}}) {
    const std::string file = DEBRIEF_SOURCES "/tests/kept/" + std::string(name) + ".debrief";
    const std::string time = std::to_string(border) + " NS";
    const Json whole = report_on(file);
    const Json early = Json::parse(printed_by({"report", file, "--json", "--to", time}));
    const Json late = Json::parse(printed_by({"report", file, "--json", "--from", time}));
    CHECK(whole["window"].is_null());
    CHECK(early["elapsed_ns"] == border);
    CHECK(late["window"] == Json{{"from_ns", border}, {"to_ns", whole["elapsed_ns"]}, {"trimmed", false}});
    CHECK((late["critical_path"].is_null() && late["lifetime_ns"].is_null() && late["complete"] == true));
    for (const auto& figure : {std::pair("kinds", "count"),
                               {"kinds", "running_ns"},
                               {"kinds", "queued_ns"},
                               {"kinds", "gpu_ns"},
                               {"processors", "operations"},
                               {"processors", "busy_ns"},
                               {"transfers", "bytes"},
                               {"counters", "total"},
                               {"regions", "calls"},
                               {"regions", "inclusive_ns"},
                               {"regions", "exclusive_ns"}}) {
      const auto sum = [&](const Json& report) { return sum_of_column(report, figure.first, figure.second); };
      CAPTURE(file, time, figure.first, figure.second);
      CHECK(sum(early) + sum(late) == sum(whole));
    }
  }
}

TEST_CASE("a window that is none is refused") {
  const std::string file = DEBRIEF_SOURCES "/tests/kept/format-1.debrief";
  CHECK(debrief_command({"report", file, "--from", "2", "--to", "1s"}).code == 2);
  CHECK(debrief_command({"report", file, "--from", "1s", "--last", "1s"}).code == 2);
  CHECK(debrief_command({"report", file, "--last", "a while"}).code == 2);
  const Outcome outside = debrief_command({"report", file, "--from", "2 minutes"});
  CHECK(outside.code == 1);
  CHECK_THAT(outside.errors, mentions("the run lasts only 3.27 s"));
}
