// The command lines of the examples, the benchmark and the soak. CLI11 does the parsing. It is slow to
// compile, so only arguments.cc includes it.
#pragma once

#include <concepts>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

/// Each option is stored in a variable of the caller's, whose present value is the default.
class Arguments {
 public:
  explicit Arguments(const std::string& description);
  ~Arguments();

  /// A whole number from `least` to `most`. Without `help`, the option is not listed.
  template <std::integral T>
  void add_number(const std::string& name, T& value, long least, long most, const std::string& help) {
    const auto store = [&value](long given) { value = static_cast<T>(given); };
    add_number_option(name, store, static_cast<long>(value), least, most, help);
  }
  void add_text(const std::string& name, std::string& value, const std::string& help);
  /// These two take any number of values.
  void add_directories(const std::string& name, std::vector<std::string>& values, const std::string& help);
  void add_choices(const std::string& name, std::vector<std::string>& values,
                   const std::vector<std::string>& choices, const std::string& help);

  /// Returns the exit code if the program is to end here: 0 after printing its help, 2 for bad arguments.
  std::optional<int> parse(int argc, char** argv);

 private:
  struct Parser;

  void add_number_option(const std::string& name, const std::function<void(long)>& store, long preset,
                         long least, long most, const std::string& help);

  std::unique_ptr<Parser> parser_;
};
