// Command-line parsing for the examples, the benchmark and the soak. It wraps CLI11, which is slow to compile
// and so is included only by arguments.cc.
#pragma once

#include <concepts>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

/// Each option is parsed into a variable of the caller's, whose initial value is the default.
class Arguments {
 public:
  explicit Arguments(const std::string& description);
  ~Arguments();

  /// Adds an option that takes a whole number from `least` to `most`. If `help` is empty, `--help` does not
  /// list it.
  template <std::integral T>
  void add_number(const std::string& name, T& value, long least, long most, const std::string& help) {
    const auto store = [&value](long given) { value = static_cast<T>(given); };
    add_number_option(name, store, static_cast<long>(value), least, most, help);
  }
  void add_text(const std::string& name, std::string& value, const std::string& help);
  /// `add_directories` and `add_choices` each take any number of values.
  void add_directories(const std::string& name, std::vector<std::string>& values, const std::string& help);
  void add_choices(const std::string& name, std::vector<std::string>& values,
                   const std::vector<std::string>& choices, const std::string& help);

  /// Returns an exit code if the program should end now: 0 after printing its help, or 2 for bad arguments.
  std::optional<int> parse(int argc, char** argv);

 private:
  struct Parser;

  void add_number_option(const std::string& name, const std::function<void(long)>& store, long preset,
                         long least, long most, const std::string& help);

  std::unique_ptr<Parser> parser_;
};
