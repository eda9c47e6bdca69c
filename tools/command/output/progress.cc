#include "output/progress.h"

#include <fmt/format.h>
#include <unistd.h>

using namespace std::chrono_literals;

namespace {

const auto first_showing = std::chrono::steady_clock::now() + 500ms;

}  // namespace

Progress::Progress(std::string label)
    : label_(std::move(label)), is_on_terminal_(isatty(STDERR_FILENO) != 0), next_(first_showing) {
  show(0);
}

Progress::~Progress() {
  if (is_shown_) static_cast<void>(std::fputs("\r\x1b[K", stderr));
}

void Progress::show(double fraction) {
  if (!is_on_terminal_ || std::chrono::steady_clock::now() < next_) return;
  next_ = std::chrono::steady_clock::now() + 100ms;
  is_shown_ = true;
  constexpr int width = 30;
  fmt::print(stderr, "\r{} [{:{}}] {:3.0f}%", label_,
             std::string(static_cast<std::size_t>(fraction * width), '#'), width, 100 * fraction);
}
