#include "common/arguments.h"

#include <CLI/CLI.hpp>

struct Arguments::Parser : CLI::App {
  using CLI::App::App;
};

Arguments::Arguments(const std::string& description) : parser_(std::make_unique<Parser>(description)) {}

Arguments::~Arguments() = default;

void Arguments::add_number_option(const std::string& name, const std::function<void(long)>& store,
                                  long preset, long least, long most, const std::string& help) {
  const auto as_decimal = [](std::string text) {  // CLI11 takes a leading zero to mean octal.
    return text.erase(0, std::min(text.find_first_not_of('0'), text.size() - 1));
  };
  CLI::Option* option = parser_->add_option_function<long>(name, store, help);
  option->transform(as_decimal)->check(CLI::Range(least, most));
  if (preset >= least) option->default_str(std::to_string(preset));
  if (help.empty()) option->group("");
}

void Arguments::add_text(const std::string& name, std::string& value, const std::string& help) {
  parser_->add_option(name, value, help)->capture_default_str();
}

void Arguments::add_directories(const std::string& name, std::vector<std::string>& values,
                                const std::string& help) {
  parser_->add_option(name, values, help)->check(CLI::ExistingDirectory);
}

void Arguments::add_choices(const std::string& name, std::vector<std::string>& values,
                            const std::vector<std::string>& choices, const std::string& help) {
  parser_->add_option(name, values, help)->check(CLI::IsMember(choices));
}

std::optional<int> Arguments::parse(int argc, char** argv) {
  try {
    parser_->parse(argc, argv);
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    return parser_->exit(error) == 0 ? 0 : 2;
  }
}
