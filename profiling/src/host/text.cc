#include <cxxabi.h>
#include <debrief/profiling/errors.h>
#include <debrief/profiling/host/job_clock.h>
#include <debrief/profiling/shortfalls.h>
#include <fmt/format.h>

#include <algorithm>
#include <cstdio>
#include <memory>

#include "internal_names.h"

namespace debrief::hosting {

std::string in_quotes(std::string_view text) { return fmt::format("{:?}", text); }

std::string describe_current_exception() {
  const auto clipped = [](std::string_view text) { return std::string(text.substr(0, limits::data_bytes)); };
  if (!std::current_exception()) return "a thread's cancellation, or another language's exception";
  try {
    throw;
  } catch (const std::exception& error) {
    return clipped(error.what());
  } catch (const std::string& text) {
    return clipped(text);
  } catch (const char* text) {
    return text != nullptr ? clipped(text) : "a null pointer";
  } catch (...) {
    const char* mangled = abi::__cxa_current_exception_type()->name();
    const std::unique_ptr<char, void (*)(void*)> name(abi::__cxa_demangle(mangled, nullptr, nullptr, nullptr),
                                                      std::free);
    return fmt::format("an exception of type {}", name ? name.get() : mangled);
  }
}

std::string with_hash(std::string_view name, std::size_t limit) {
  std::uint64_t hash = 0xcbf29ce484222325;  // FNV-1a, since `std::hash` may differ between processes.
  for (const char byte : name) hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
  const std::string end = fmt::format("...{:016x}", hash);
  std::size_t cut = std::min(name.size(), limit - end.size());
  while (cut != 0 && cut < name.size() && (static_cast<unsigned char>(name[cut]) & 0xC0U) == 0x80U) --cut;
  return std::string(name.substr(0, cut)) + end;
}

std::string kept_name(std::string_view name, std::size_t limit) {
  return name.size() <= limit ? std::string(name) : with_hash(name, limit);
}

std::string clip_name(std::string_view name, std::size_t limit) {
  if (name.size() > limit) count_shortfall(Shortfall::CLIPPED_NAME);
  return kept_name(name, limit);
}

void warn(std::string_view message) {
  const std::optional<JobClock::Standing> job = JobClock::standing();
  const int length = static_cast<int>(std::min<std::size_t>(message.size(), INT_MAX));
  // NOLINTBEGIN(bugprone-suspicious-stringview-data-usage, modernize-use-std-print): the length is given.
  // There is nowhere left to report a failure.
  static_cast<void>(job ? std::fprintf(stderr, "debrief (node %d): %.*s\n", static_cast<int>(job->node),
                                       length, message.data())
                        : std::fprintf(stderr, "debrief: %.*s\n", length, message.data()));
  // NOLINTEND(bugprone-suspicious-stringview-data-usage, modernize-use-std-print)
}

}  // namespace debrief::hosting
