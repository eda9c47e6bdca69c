// The logger and the command line.
#include "support/realm_harness.h"

namespace {

const Logger log_app("app");
const Logger log_other("other");

void log_at_each_level(const Logger& log) {
  log.spew("%s", "a");
  log.debug("%s", "b");
  log.info("%s", "c");
  log.print("%s", "d");
  log.warning("%s", "e");
  log.error("%s", "f");
  log.fatal("%s", "g");
  log.spew() << 'A';
  log.debug() << 'B';
  log.info() << 'C';
  log.print() << 'D';
  log.warning() << 'E';
  log.error() << 'F';
  log.fatal() << 'G';
}

/// The last letter of each line on stdout, a bar, and the same for stderr.
std::string shown(const Logger& log, const std::vector<std::string>& flags) {
  const Client client(flags);
  const CapturedStdout out;
  const CapturedStderr errors;
  log_at_each_level(log);
  std::istringstream lines(out.text() + "|\n" + errors.text());
  std::string letters;
  for (std::string line; std::getline(lines, line);) letters += line.back();
  return letters;
}

}  // namespace

TEST_CASE("a logger shows the levels that -level names") {
  CHECK(shown(log_app, {"-level", "0"}) == "abcdABCD|efgEFG");
  CHECK(shown(log_app, {"-level", "app=2,5"}) == "cdCD|efgEFG");
  CHECK(shown(log_other, {"-level", "app=2,5"}) == "|fgFG");
  CHECK(shown(log_app, {"-level", "1", "-level", "other = 1, app = None"}) == "|");
  CHECK(shown(log_app, {}) == "dD|efgEFG");
  CHECK((log_app.want_print() && !log_app.want_info() && !log_app.info().is_active()));
}

TEST_CASE("a logged line has its source, and the whole of its text") {
  const std::string long_text(10000, 'x');
  std::string text;
  {
    const CapturedStdout out;
    log_app.print("%d%% %s", 5, long_text.c_str());
    log_app.print() << std::hex << 255 << ' ' << Point<1>(3) << ' ' << Event{0x1f} << " 100%d" << std::endl;
    text = out.text();
  }
  CHECK_THAT(text,
             mentions(" print app: 5% " + long_text + "\n") && mentions(" print app: ff <3> 1f 100%d\n"));
  CHECK(std::ranges::count(text, '\n') == 2);
}

TEST_CASE("the command-line parser reads each type and skips unknown words") {
  int count = 0;
  size_t bytes = 0;
  unsigned char small = 0;
  bool as_number = true;
  bool flag = false;
  double ratio = 0;
  std::string name;
  Processor::Kind kind = Processor::NO_KIND;
  CommandLineParser parser;
  parser.add_option_int("-n", count)
      .add_option_int("-bytes", bytes)
      .add_option_int("-s", small)
      .add_option_int("-on", as_number)
      .add_option_bool("-v", flag)
      .add_option_double("-r", ratio)
      .add_option_string("-name", name, true)
      .add_option_int("-k", kind);
  std::array words{"-v", "-ll:cpu", "2",     "-n", "-010", "-bytes=5000000000",
                   "-s", " +7",     "-on",   "0",  "-nn",  "9",
                   "-r", "1e-3",    "-name", "-v", "-k",   "2"};
  CHECK(parser.parse_command_line(words.size(), words.data()));
  CHECK((count == -10 && bytes == 5'000'000'000 && small == 7 && !as_number && !flag && ratio == 1e-3 &&
         name == "-v"));
  CHECK(kind == Processor::LOC_PROC);

  std::string option = "-v";
  std::array mutable_words{option.data(), option.data()};
  CHECK(parser.parse_command_line(2, mutable_words.data()));
  CHECK(flag);

  std::vector<std::string> list{"-n", "1", "rest", "-name", "kept", "-v"};
  CHECK(parser.parse_command_line(list));
  CHECK(list == std::vector<std::string>{"rest", "-name", "kept"});

  const auto complaint = [&](std::vector<std::string> bad) {
    const CapturedStderr errors;
    CHECK_FALSE(parser.parse_command_line(bad));
    return errors.text();
  };
  CHECK_THAT(complaint({"-s", "256"}), mentions("-s is \"256\", but must be a whole number from 0 to 255"));
  CHECK_THAT(complaint({"-bytes", "-1"}), mentions("-bytes is"));
  CHECK_THAT(complaint({"-n", "3x"}), mentions("-n is"));
  CHECK_THAT(complaint({"-r"}), mentions("-r needs a value"));
  CHECK(count == 1);
}
