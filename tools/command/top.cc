// `debrief top`.
#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <thread>

#include "commands.h"
#include "output/text.h"
#include "profile.h"

namespace {

using debrief::analysis::Recent;

/// One display of the recent figures.
class TopFrame {
 public:
  TopFrame(const std::string& file, const Recent& recent) : recent_(recent), summary_(recent.summary) {
    heading_.push_back(fmt::format("{} at {}: {}; {} in the last {}, {} failed", one_line(file),
                                   utc_text(recent.until), recent.is_live ? "running" : "ended",
                                   counted(summary_.operations, "operation"), duration_text(summary_.elapsed),
                                   count_text(summary_.failed)));
    for (const Warning& warning : summary_.warnings) heading_.push_back("warning: " + warning.text);
    if (summary_.elapsed == Duration()) {
      if (recent.is_live)
        heading_.emplace_back("The file has less than a second of the run, which is too little.");
      return;
    }
    add_kinds();
    add_lanes();
    add_troubles();
  }

  /// The longest tables are shortened first, until it takes at most so many lines.
  void print(std::size_t most_lines) const {
    std::size_t most_rows = 1;
    for (const Section& section : sections_) most_rows = std::max(most_rows, section.rows.size());
    while (most_rows > 1 && count_lines(most_rows) > most_lines) --most_rows;
    for (const std::string& line : heading_) fmt::print("{}\n", line);
    for (const Section& section : sections_) {
      Table table(section.headings);
      for (std::size_t i = 0; i < std::min(section.rows.size(), most_rows); ++i) table.add(section.rows[i]);
      table.print();
      if (section.rows.size() > most_rows)
        fmt::print("... and {} more\n", count_text(section.rows.size() - most_rows));
    }
  }

 private:
  struct Section {
    std::vector<std::string> headings;
    std::vector<std::vector<std::string>> rows{};
  };

  std::size_t count_lines(std::size_t most_rows) const {
    std::size_t lines = heading_.size();
    for (const Section& section : sections_)
      lines += section.rows.empty() ? 0 : 2 + std::min(section.rows.size(), most_rows + 1);
    return lines;
  }

  void add_kinds() {
    Section kinds{{"kind<", "per second", "median", "p99", "median queued", "failed"}};
    for (const KindFigures& kind : summary_.kinds) {
      if (kind.count == 0) continue;
      const std::optional<double> rate = recent_.per_second(kind.count);
      kinds.rows.push_back({kind_text(kind.name, kind.type),
                            rate ? fmt::format("{:.{}f}", *rate, *rate < 100 ? 2 : 0) : "-",
                            time_if_known(kind.median), time_if_known(kind.p99),
                            time_if_known(kind.queued_median), count_text(kind.failed)});
    }
    sections_.push_back(std::move(kinds));
  }

  void add_lanes() {
    Section lanes{{"lane<", "load", "per second"}};
    for (const TrackFigures& track : summary_.tracks) {
      const std::optional<double> rate = recent_.per_second(track.operations);
      lanes.rows.push_back({one_line(track.name), fmt::format("{:.1f}%", 100 * track.utilisation),
                            rate ? fmt::format("{:.0f}", *rate) : "-"});
    }
    sections_.push_back(std::move(lanes));
  }

  void add_troubles() {
    Section failures{{"failed<", "count", "reason<"}};
    for (const Failure& each : summary_.failures)
      failures.rows.push_back({one_line(each.name), count_text(each.count), one_line(each.reason)});
    sections_.push_back(std::move(failures));
    Section running{{recent_.is_live ? "running now<" : "unfinished<", "state<", "on<", "age", "tags<"}};
    for (const UnfinishedFigures& each : summary_.unfinished) {
      running.rows.push_back({kind_text(each.name, each.type), each.is_blocked ? "blocked" : "running",
                              one_line(each.track), duration_text(each.age),
                              each.tags.empty() ? "" : one_line(each.tags)});
    }
    sections_.push_back(std::move(running));
  }

  const Recent& recent_;
  const Summary& summary_;
  std::vector<std::string> heading_;
  std::vector<Section> sections_;
};

/// A frame leaves the terminal's modes as it found them, so there is nothing to undo after a signal.
void show_frame(const TopFrame& frame, bool redraws) {
  if (redraws) {
    winsize size{};
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
    fmt::print("\x1b[H\x1b[J\x1b[?7l");  // Clears the screen, and cuts long lines off.
    frame.print((size.ws_row != 0 ? size.ws_row : 24U) - 1U);
    fmt::print("\x1b[?7h");
  } else {
    frame.print(SIZE_MAX);
    fmt::print("\n");
  }
  if (std::fflush(stdout) != 0)
    throw std::system_error(errno, std::generic_category(), "cannot write to stdout");
}

/// A run that is about to begin has not yet made its file, or not yet replaced that of the run before.
void await_run(const std::string& file) {
  constexpr std::chrono::milliseconds step{100};
  for (bool has_said = false;; std::this_thread::sleep_for(step)) {
    std::error_code error;
    if (std::filesystem::file_size(file, error) != 0 && error != std::errc::no_such_file_or_directory) break;
    if (!std::exchange(has_said, true)) say(fmt::format("waiting for a run to record to {}", one_line(file)));
  }
  for (int steps = 0; steps < 10; ++steps, std::this_thread::sleep_for(step)) {
    try {
      if (debrief::RecordingStatus::of(file).is_live) return;
    } catch (const debrief::DecodeError&) {  // Its first chunk may be on its way.
    }
  }
}

}  // namespace

int top(const TopOptions& options) {
  const char* terminal = std::getenv("TERM");
  const bool redraws = !options.once && isatty(STDOUT_FILENO) != 0 && terminal != nullptr &&
                       std::string_view(terminal) != "dumb";
  static std::array<char, std::size_t{1} << 16U> buffer;  // So that a frame appears at once.
  static_cast<void>(std::setvbuf(stdout, buffer.data(), _IOFBF, buffer.size()));
  if (!options.once) await_run(options.file);
  for (;;) {
    const auto start = std::chrono::steady_clock::now();
    const Recent recent = debrief::analysis::summarize_recent(options.file, options.last);
    show_frame(TopFrame(options.file, recent), redraws);
    if (options.once || !recent.is_live) return recent.summary.is_damaged ? EXIT_DAMAGED : 0;
    // Where a frame takes long, it rests as long again, so that the program keeps most of its cores.
    const Duration taken = std::chrono::steady_clock::now() - start;
    std::this_thread::sleep_for(std::max(options.interval - taken, taken));
  }
}
