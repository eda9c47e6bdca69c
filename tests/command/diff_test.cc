// `debrief diff`.
#include <deque>

#include "command/command.h"
#include "command/script.h"

namespace {

std::string run_of(Script& script, Timestamp main_time, Timestamp tiny_time) {
  script.add({"main", 0, 0, 0, 0, main_time});
  script.add({"longest", 1, 0, 0, 0, 2000});
  script.add({"tiny", 0, 0, 0, 1500, 1500 + tiny_time});
  return script.finish();
}

/// Keeps the recordings of several runs.
class DiffedRuns {
 public:
  using Words = std::vector<std::string>;

  /// One for each time of the kind `main`.
  Words record(std::initializer_list<Timestamp> main_times) {
    Words files;
    for (const Timestamp time : main_times) files.push_back(run_of(scripts_.emplace_back(), time, 1));
    return files;
  }

  static Outcome diff(const Words& before, const Words& after, const Words& more = {}) {
    Words words{"diff", "--base"};
    words.insert(words.end(), before.begin(), before.end());
    words.emplace_back("--new");
    words.insert(words.end(), after.begin(), after.end());
    words.insert(words.end(), {"--fail-over", "10"});
    words.insert(words.end(), more.begin(), more.end());
    return debrief_command(words);
  }

 private:
  std::deque<Script> scripts_;
};

}  // namespace

TEST_CASE("diff fails on a slowdown beyond the limit, in a kind that matters") {
  std::array<Script, 3> scripts;
  const std::string base = run_of(scripts[0], 1000, 1);
  const std::string slower = run_of(scripts[1], 1200, 1);
  const Outcome outcome = debrief_command({"diff", base, slower, "--fail-over", "19%"});
  CHECK(outcome.code == 4);
  CHECK_THAT(outcome.out, mentions("the median of main +20.0%") && mentions("Noise cannot be judged"));
  CHECK(debrief_command({"diff", base, slower, "--fail-over", "21"}).code == 0);
  CHECK(debrief_command({"diff", base, slower}).code == 0);
  CHECK(debrief_command({"diff", slower, base, "--fail-over", "0"}).code == 0);
  CHECK(debrief_command({"diff", base, run_of(scripts[2], 1000, 5), "--fail-over", "1"}).code == 0);
  CHECK(debrief_command({"diff", base, slower, "--fail-over", "nan"}).code == 2);
}

TEST_CASE("diff does not pass a run that was cut short, failed or did nothing") {
  Script script;
  const std::string whole = diamond(script);
  const std::string bytes = read_file(whole);
  write_file(script.scratch / "cut", bytes.substr(0, bytes.size() - 1));
  CHECK(debrief_command({"diff", whole, script.scratch / "cut", "--fail-over", "5"}).code == 3);
  Script failed;
  Script empty;
  CHECK(debrief_command({"diff", whole, empty.finish(), "--fail-over", "5"}).code == 1);
  failed.add({.name = "first", .end = 1, .status = {OperationStatus::TERMINATED_EARLY, 1}});
  CHECK(debrief_command({"diff", whole, failed.finish(), "--fail-over", "5"}).code == 1);
  Script slow;
  slow.add({.name = "first", .end = 1000, .status = {OperationStatus::TERMINATED_EARLY, 1}});
  CHECK(debrief_command({"diff", whole, slow.finish(), "--fail-over", "5"}).code == 1);
}

TEST_CASE_METHOD(DiffedRuns, "diff of several runs fails only on what noise does not explain") {
  const Words base = record({1000, 1010, 990, 1005, 995});
  const Outcome slower = diff(base, record({1200, 1212, 1188, 1206, 1194}));
  CHECK(slower.code == 4);
  CHECK_THAT(slower.out,
             mentions("the total of main +20.0% (+18.6 to +21.4)") && !mentions("cannot be judged"));
  const Outcome unsteady = diff(base, record({900, 1400, 1150}));
  CHECK(unsteady.code == 0);
  CHECK_THAT(unsteady.out, mentions("noise could explain it"));
}

TEST_CASE_METHOD(DiffedRuns, "diff gives its figures and its verdict as JSON") {
  const Words base = record({1000, 1010, 990});
  const Words slower = record({1200, 1212, 1188});
  const Outcome outcome = diff(base, slower, {"--json"});
  const Json json = Json::parse(outcome.out);
  CHECK((outcome.code == 4 && json["exit_code"] == 4 && json["is_noise_judged"] == true));
  CHECK(json["base"]["files"] == Json(base));
  const Json& first = json["slowdowns"].at(0);
  CHECK((first["figure"] == "total" && first["kind"] == "main" && first["percent"] == 20));
  CHECK((first["low_percent"] > 15 && first["high_percent"] < 25));
  CHECK(json["elapsed"]["grew"] == false);
  CHECK(named(json["kinds"], "tiny")["total"]["grew"].is_null());

  const Json single = Json::parse(printed_by({"diff", base[0], slower[0], "--json"}));
  CHECK((single["is_noise_judged"] == false && single["slowdowns"].empty()));
  const Json median = named(single["kinds"], "main")["median"];
  CHECK((median["new_ns"] == 1200 * ms && median["low_percent"].is_null()));
}

TEST_CASE_METHOD(DiffedRuns, "diff counts a recording once, and leaves out one that is incomplete") {
  const Words files = record({1000, 1010, 500});
  const Scratch scratch;
  const std::string copy = scratch / "copy";
  write_file(copy, read_file(files[0]));
  const Outcome repeated = diff({files[0], files[0], copy}, {files[1], files[1], files[1]});
  CHECK(repeated.code == 0);
  CHECK_THAT(repeated.errors, mentions("copy: left out"));
  CHECK_THAT(repeated.out, mentions("Base, 1 run") && mentions("Noise cannot be judged"));

  const std::string cut = scratch / "cut";
  const std::string bytes = read_file(files[2]);
  write_file(cut, bytes.substr(0, bytes.size() - 1));
  const Outcome incomplete = diff({files[0], cut}, {files[1]}, {"--json"});
  CHECK(incomplete.code == 3);
  CHECK(Json::parse(incomplete.out)["base"]["incomplete"] == Json(Words{cut}));
  CHECK(diff({files[0], cut}, record({1300})).code == 4);
}

TEST_CASE("diff needs both sides, in one form") {
  CHECK(debrief_command(
            GENERATE(values<std::vector<std::string>>({{"diff"},
                                                       {"diff", "a"},
                                                       {"diff", "a", "b", "c"},
                                                       {"diff", "--base", "a", "b"},
                                                       {"diff", "--new", "a"},
                                                       {"diff", "--base", "--new", "a"},
                                                       {"diff", "a", "--new", "b"},
                                                       {"diff", "a", "b", "--base", "c", "--new", "d"}})))
            .code == 2);
}
