#include "command/command.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

Outcome debrief_command(const std::vector<std::string>& arguments) {
  const Scratch scratch;
  posix_spawn_file_actions_t files{};
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_addopen(&files, 1, (scratch / "out").c_str(), O_WRONLY | O_CREAT, 0600);
  posix_spawn_file_actions_addopen(&files, 2, (scratch / "errors").c_str(), O_WRONLY | O_CREAT, 0600);
  std::vector<std::string> copies = arguments;
  std::vector<char*> words{std::getenv("COMMAND")};
  REQUIRE(words[0] != nullptr);
  for (std::string& word : copies) words.push_back(word.data());
  words.push_back(nullptr);
  pid_t process = 0;
  const int error = posix_spawn(&process, words[0], &files, nullptr, words.data(), environ);
  posix_spawn_file_actions_destroy(&files);
  REQUIRE(error == 0);
  int status = 0;
  waitpid(process, &status, 0);
  Outcome outcome{WEXITSTATUS(status), read_file(scratch / "out"), read_file(scratch / "errors")};
  INFO(outcome.errors);
  REQUIRE(WIFEXITED(status));
  return outcome;
}

std::string printed_by(const std::vector<std::string>& arguments) {
  const Outcome outcome = debrief_command(arguments);
  INFO(outcome.errors);
  REQUIRE(outcome.code == 0);
  return outcome.out;
}

Json report_on(const std::string& recording) {
  return Json::parse(printed_by({"report", recording, "--json"}));
}

Json named(const Json& list, const std::string& name) {
  const auto found = std::ranges::find(list, Json(name), [](const Json& each) { return each.at("name"); });
  INFO(name << " in " << list);
  REQUIRE(found != list.end());
  return *found;
}

std::string route_of(const Json& report) {
  std::string route;
  for (const Json& step : report.at("critical_path").at("steps")) {
    if (step.at("name").is_null()) continue;
    const std::string via = route.empty() ? "" : " (" + step.at("via").get<std::string>() + ")";
    route += (route.empty() ? "" : ", ") + step.at("name").get<std::string>() + via;
  }
  return route;
}
