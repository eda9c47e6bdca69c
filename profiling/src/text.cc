#include <cxxabi.h>
#include <debrief/profiling/detail/job_clock.h>
#include <debrief/profiling/detail/text.h>
#include <debrief/profiling/errors.h>
#include <fmt/format.h>

#include <cstdio>
#include <memory>

namespace debrief::detail {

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

void warn(std::string_view message) {
  const std::optional<JobClock::Standing> job = JobClock::standing();
  const std::string where = job ? fmt::format(" (node {})", job->node) : "";
  const std::string line = fmt::format("debrief{}: {}\n", where, message);
  static_cast<void>(std::fputs(line.c_str(), stderr));  // There is nowhere left to report a failure.
}

}  // namespace debrief::detail
