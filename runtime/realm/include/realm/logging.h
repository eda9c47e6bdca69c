#pragma once

#include <atomic>
#include <memory>
#include <sstream>
#include <string>

#pragma GCC visibility push(default)

namespace Realm {

class LoggerMessage;

/// Writes log lines under a name. Any thread may use it, with or without a runtime. Warnings and worse go to
/// stderr, and the rest to stdout.
class Logger {
 public:
  enum LoggingLevel {
    LEVEL_SPEW,
    LEVEL_DEBUG,
    LEVEL_INFO,
    LEVEL_PRINT,
    LEVEL_WARNING,
    LEVEL_ERROR,
    LEVEL_FATAL,
    LEVEL_NONE
  };

  Logger(const std::string& name);

  const std::string& get_name() const { return *name_; }
  /// The lowest level that is shown. The flag `-level` sets it.
  LoggingLevel get_level() const { return level_->load(std::memory_order_relaxed); }

// Defines three members for a level: a test of whether it is shown, a stream form and a printf form.
#define DEBRIEF_DETAIL_LEVEL(name, LEVEL)                     \
  bool want_##name() const { return get_level() <= (LEVEL); } \
  LoggerMessage name() const;                                 \
  [[gnu::format(printf, 2, 3)]] void name(const char* format, ...) const;
  DEBRIEF_DETAIL_LEVEL(spew, LEVEL_SPEW)
  DEBRIEF_DETAIL_LEVEL(debug, LEVEL_DEBUG)
  DEBRIEF_DETAIL_LEVEL(info, LEVEL_INFO)
  DEBRIEF_DETAIL_LEVEL(print, LEVEL_PRINT)
  DEBRIEF_DETAIL_LEVEL(warning, LEVEL_WARNING)
  DEBRIEF_DETAIL_LEVEL(error, LEVEL_ERROR)
  DEBRIEF_DETAIL_LEVEL(fatal, LEVEL_FATAL)
#undef DEBRIEF_DETAIL_LEVEL

 private:
  // Both point to storage that lasts as long as the process.
  const std::string* name_;
  const std::atomic<LoggingLevel>* level_;
};

/// Collects one log line, and writes it in the destructor.
class LoggerMessage {
 public:
  LoggerMessage(const Logger& logger, Logger::LoggingLevel level);
  LoggerMessage(LoggerMessage&&) noexcept = default;
  LoggerMessage& operator=(LoggerMessage&&) = delete;
  ~LoggerMessage();

  bool is_active() const { return text_ != nullptr; }

  template <class T>
  LoggerMessage& operator<<(const T& value) {
    if (text_) static_cast<std::ostream&>(*text_) << value;
    return *this;
  }
  LoggerMessage& operator<<(std::ostream& (*manipulator)(std::ostream&)) {
    if (text_) manipulator(*text_);
    return *this;
  }

 private:
  Logger logger_;
  Logger::LoggingLevel level_;
  std::unique_ptr<std::ostringstream> text_;  // Null if the level is not shown.
};

}  // namespace Realm

#pragma GCC visibility pop
