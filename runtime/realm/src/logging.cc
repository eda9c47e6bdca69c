#include <debrief/profiling/errors.h>
#include <debrief/profiling/host/text.h>
#include <debrief/profiling/mutex.h>
#include <fmt/format.h>
#include <realm/cmdline.h>
#include <realm/logging.h>
#include <realm/network.h>
#include <realm/timers.h>
#include <strings.h>

#include <array>
#include <cstdarg>
#include <map>

#include "flags.h"

namespace debrief::detail::realm {
namespace {

using Level = Realm::Logger::LoggingLevel;

constexpr std::array level_names{"spew", "debug", "info", "print", "warning", "error", "fatal", "none"};

/// The level of each logger. It is made on first use and never destroyed, because loggers are often globals,
/// which can be used before and after this file's static objects exist.
struct Levels {
  static Levels& get() {
    static auto* const levels = new Levels();
    return *levels;
  }

  Mutex mutex;
  Level usual DEBRIEF_GUARDED_BY(mutex) = Realm::Logger::LEVEL_PRINT;
  /// Entries are never removed. Each logger points at its own, and reads it without the lock.
  std::map<std::string, std::atomic<Level>> by_name DEBRIEF_GUARDED_BY(mutex);
};

std::string trimmed(const std::string& text) {
  const std::size_t first = text.find_first_not_of(" \t");
  return first == std::string::npos ? "" : text.substr(first, text.find_last_not_of(" \t") + 1 - first);
}

Level parse_level(const std::string& text) {
  for (std::size_t level = 0; level < level_names.size(); ++level) {
    if (parse_number<std::size_t>(text) == level || strcasecmp(text.c_str(), level_names[level]) == 0)
      return static_cast<Level>(level);
  }
  throw UsageError(fmt::format(
      "-level has {}, but a level is 0 to 7, or spew, debug, info, print, warning, error, fatal or none",
      hosting::in_quotes(text)));
}

[[gnu::format(printf, 2, 0)]] void print_line(Realm::LoggerMessage line, const char* format,
                                              std::va_list arguments) {
  char* text = nullptr;
  if (!line.is_active() || vasprintf(&text, format, arguments) < 0) return;
  const std::unique_ptr<char, void (*)(void*)> owner(text, std::free);
  line << text;
}

}  // namespace

void set_log_levels(const std::vector<std::string>& values) {
  Level usual = Realm::Logger::LEVEL_PRINT;
  std::map<std::string, Level> named;
  for (const std::string& value : values) {
    std::istringstream items(value);
    for (std::string item; std::getline(items, item, ',');) {
      const std::size_t equals = item.rfind('=');
      const Level level = parse_level(trimmed(equals == std::string::npos ? item : item.substr(equals + 1)));
      if (equals == std::string::npos) {
        usual = level;
      } else {
        named[trimmed(item.substr(0, equals))] = level;
      }
    }
  }
  Levels& levels = Levels::get();
  const MutexLock lock(levels.mutex);
  levels.usual = usual;
  for (auto& [name, level] : levels.by_name) level = usual;
  for (const auto& [name, level] : named) levels.by_name[name] = level;
}

}  // namespace debrief::detail::realm

namespace Realm {

using namespace debrief::detail::realm;

Logger::Logger(const std::string& name) {
  Levels& levels = Levels::get();
  const debrief::detail::MutexLock lock(levels.mutex);
  const auto& [kept_name, level] = *levels.by_name.try_emplace(name, levels.usual).first;
  name_ = &kept_name;
  level_ = &level;
}

#define DEBRIEF_DEFINE_LEVEL(name, LEVEL)                       \
  LoggerMessage Logger::name() const { return {*this, LEVEL}; } \
  void Logger::name(const char* format, ...) const {            \
    std::va_list arguments;                                     \
    va_start(arguments, format);                                \
    print_line(name(), format, arguments);                      \
    va_end(arguments);                                          \
  }
DEBRIEF_DEFINE_LEVEL(spew, LEVEL_SPEW)
DEBRIEF_DEFINE_LEVEL(debug, LEVEL_DEBUG)
DEBRIEF_DEFINE_LEVEL(info, LEVEL_INFO)
DEBRIEF_DEFINE_LEVEL(print, LEVEL_PRINT)
DEBRIEF_DEFINE_LEVEL(warning, LEVEL_WARNING)
DEBRIEF_DEFINE_LEVEL(error, LEVEL_ERROR)
DEBRIEF_DEFINE_LEVEL(fatal, LEVEL_FATAL)
#undef DEBRIEF_DEFINE_LEVEL

LoggerMessage::LoggerMessage(const Logger& logger, Logger::LoggingLevel level)
    : logger_(logger),
      level_(level),
      text_(level >= logger.get_level() ? std::make_unique<std::ostringstream>() : nullptr) {}

LoggerMessage::~LoggerMessage() {
  if (!text_) return;
  const std::string_view text = text_->view();
  const std::string line =
      fmt::format("[{}] {:.6f} {} {}: {}{}", Network::my_node_id, Clock::current_time(), level_names[level_],
                  logger_.get_name(), text, text.ends_with('\n') ? "" : "\n");
  std::FILE* stream = level_ >= Logger::LEVEL_WARNING ? stderr : stdout;
  // One write, so that the lines of different threads do not mix. Flush, because a fatal message is often
  // followed by an abort.
  static_cast<void>(std::fwrite(line.data(), 1, line.size(), stream));
  static_cast<void>(std::fflush(stream));
}

}  // namespace Realm
