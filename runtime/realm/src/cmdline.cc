#include <debrief/profiling/host/text.h>
#include <fmt/format.h>
#include <realm/cmdline.h>

#include <algorithm>

namespace Realm {

CommandLineParser& CommandLineParser::add_option_string(const std::string& name, std::string& target,
                                                        bool keep) {
  const auto assign = [&target](const std::string& text) {
    target = text;
    return true;
  };
  options_.push_back({name, "some text", assign, keep});
  return *this;
}

CommandLineParser& CommandLineParser::add_option_bool(const std::string& name, bool& target, bool keep) {
  options_.push_back({name, "", [&target](const std::string& /*text*/) { return target = true; }, keep});
  return *this;
}

bool CommandLineParser::parse_command_line(int argc, const char* const* argv) const {
  std::vector<std::string> words(argv + std::min(argc, 1), argv + argc);
  return parse_command_line(words);
}

bool CommandLineParser::parse_command_line(std::vector<std::string>& words) const {
  for (auto word = words.begin(); word != words.end();) {
    const auto option = std::ranges::find_if(options_, [&](const Option& known) {
      return *word == known.name || (!known.expected.empty() && word->starts_with(known.name + '='));
    });
    if (option == options_.end()) {
      ++word;
      continue;
    }
    const bool is_separate = *word == option->name && !option->expected.empty();
    if (is_separate && word + 1 == words.end()) {
      debrief::hosting::warn(fmt::format("{} needs a value: {}", option->name, option->expected));
      return false;
    }
    const std::string value =
        is_separate ? word[1] : word->substr(std::min(option->name.size() + 1, word->size()));
    if (!option->assign(value)) {
      debrief::hosting::warn(fmt::format("{} is {}, but must be {}", option->name,
                                         debrief::hosting::in_quotes(value), option->expected));
      return false;
    }
    const auto after = word + (is_separate ? 2 : 1);
    word = option->keep ? after : words.erase(word, after);
  }
  return true;
}

}  // namespace Realm
