#include "command/tau_files.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <regex>

#include "support/catch.h"
#include "support/scratch.h"

namespace {

class Lines {
 public:
  explicit Lines(const std::string& path) : in_(read_file(path)) {}

  std::vector<std::string> next(const std::string& pattern) {
    std::string line;
    std::getline(in_, line);
    std::smatch match;
    INFO(line);
    REQUIRE(std::regex_match(line, match, compiled_.try_emplace(pattern, pattern).first->second));
    return {match.begin(), match.end()};
  }
  bool has_ended() { return in_.peek() == EOF; }

 private:
  std::istringstream in_;
  std::map<std::string, std::regex> compiled_;
};

struct Record {
  std::int32_t event;
  std::uint16_t node;
  std::uint16_t thread;
  std::int64_t parameter;
  std::uint64_t time;
};

}  // namespace

TauProfile::TauProfile(const std::string& path) {
  const std::string number = "(-?[0-9.]+(?:E[-+][0-9]+)?)";
  const std::string attribute = "<attribute><name>[^<>]+</name><value>([^<>]*)</value></attribute>";
  Lines lines(path);
  const auto heading = lines.next(R"((\d+) templated_functions_MULTI_(\S+))");
  const auto metadata = lines.next("# Name Calls Subrs Excl Incl ProfileCalls # <metadata>" + attribute +
                                   attribute + "(?:" + attribute + ")*</metadata>");
  metric = metadata[1];
  thread = metadata[2];
  REQUIRE(metric == heading[2]);
  const std::string row_pattern =
      R"re("([^"]+)" (\d+) (\d+) )re" + number + ' ' + number + R"re( 0 GROUP="([A-Z0-9_|]+)" )re";
  for (int i = 0; i < std::stoi(heading[1]); ++i) {
    const auto cells = lines.next(row_pattern);
    const Row row{std::stol(cells[2]), std::stol(cells[3]), std::stod(cells[4]), std::stod(cells[5]),
                  cells[6]};
    REQUIRE(rows.emplace(cells[1], row).second);
    REQUIRE((row.calls > 0 && row.exclusive >= 0));
    if (i == 0)
      REQUIRE((cells[1] == ".TAU application" && std::floor(row.exclusive) == row.exclusive &&
               std::floor(row.inclusive) == row.inclusive));
    if (const std::size_t last = cells[1].rfind(" => "); last != std::string::npos)
      REQUIRE((rows.contains(cells[1].substr(0, last)) && rows.contains(cells[1].substr(last + 4)) &&
               row.groups.starts_with("TAU_CALLPATH|")));
  }
  lines.next("0 aggregates");
  if (lines.has_ended()) return;
  const int count = std::stoi(lines.next(R"((\d+) userevents)")[1]);
  lines.next("# eventname numevents max min mean sumsqr");
  const std::string event_pattern =
      R"re("([^"]+)" (\d+) )re" + number + ' ' + number + ' ' + number + ' ' + number;
  for (int i = 0; i < count; ++i) {
    const auto cells = lines.next(event_pattern);
    std::transform(cells.begin() + 2, cells.end(), events[cells[1]].begin(),
                   [](const std::string& cell) { return std::stod(cell); });
  }
  REQUIRE(lines.has_ended());
}

std::vector<std::string> read_tau_trace(const std::string& directory, int node, int thread) {
  Lines lines(directory + "/events." + std::to_string(node) + ".edf");
  const int count = std::stoi(lines.next(R"((\d+) dynamic_trace_events)")[1]);
  lines.next(R"(# FunctionId Group Tag "Name Type" Parameters)");
  std::map<int, std::vector<std::string>> definitions;
  for (int i = 0; i < count; ++i) {
    const auto cells =
        lines.next(R"re((\d+) (\w{1,63}) (0|-7|-8) "([^"]*[^" ]) ?" (EntryExit|TriggerValue|none|par))re");
    REQUIRE(definitions.emplace(std::stoi(cells[1]), cells).second);
  }
  REQUIRE(lines.has_ended());

  const std::string bytes =
      read_file(directory + "/tautrace." + std::to_string(node) + ".0." + std::to_string(thread) + ".trc");
  REQUIRE((bytes.size() % 24 == 0 && bytes.size() / 24 >= 6));
  std::vector<Record> records(bytes.size() / 24);
  std::memcpy(records.data(), bytes.data(), bytes.size());
  REQUIRE((records[0].event == 60000 && records[0].parameter == 3 && records[1].event == 60005));
  REQUIRE((records.end()[-2].event == 60003 && records.back().event == 60005));
  REQUIRE(std::ranges::is_sorted(records, {}, &Record::time));
  std::vector<std::string> texts;
  std::vector<int> open;
  for (const Record& record : records) {
    REQUIRE((record.node == node && record.thread == thread));
    const std::vector<std::string>& definition = definitions.at(record.event);
    std::ostringstream text;
    if (definition[5] == "EntryExit") {
      REQUIRE((record.parameter == 1 ||
               (record.parameter == -1 && !open.empty() && open.back() == record.event)));
      record.parameter == 1 ? open.push_back(record.event) : open.pop_back();
      text << (record.parameter == 1 ? '+' : '-') << definition[4];
    }
    if (definition[5] == "TriggerValue") {
      REQUIRE(std::abs(record.parameter) != 1);  // tau_convert would take it for an entry or an exit.
      text << definition[4] << '=' << record.parameter;
    }
    if (definition[5] == "par")
      text << (definition[3] == "-7" ? "send 0x" : "receive 0x") << std::hex << record.parameter;
    texts.push_back(text.str());
  }
  REQUIRE(open.empty());
  return {texts.begin() + 3, texts.end() - 3};
}
