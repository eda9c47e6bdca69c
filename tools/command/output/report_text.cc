// The report as text for people.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "output/report.h"
#include "output/text.h"

namespace {

using Cells = std::vector<std::string>;

std::string time_if_any(TotalDuration time) { return time.count() != 0 ? duration_text(time) : "-"; }
std::string moment_text(Timestamp time) { return duration_text(Duration(time)); }
std::string percent_text(TotalDuration part, TotalDuration all) {
  return fmt::format("{:.1f}%", all.count() > 0 ? 100 * part.count() / all.count() : 0.0);
}

std::string number_text(std::optional<double> value) {
  if (!value) return "-";
  const bool is_count = *value >= 0 && *value < 1e18 && *value == std::floor(*value);
  return is_count ? count_text(static_cast<std::uint64_t>(*value)) : fmt::format("{:.6g}", *value);
}

std::string joined(const std::vector<std::string>& names, std::string_view separator) {
  Cells safe;
  for (const std::string& name : names) safe.push_back(one_line(name));
  return fmt::to_string(fmt::join(safe, separator));
}

class Printer {
 public:
  Printer(const Report& report, std::size_t most_rows)
      : report_(report), profile_(report.graph.profile()), summary_(report.summary), most_rows_(most_rows) {}

  void print() const {
    print_heading();
    print_findings();
    print_kinds();
    print_tracks();
    print_data();
    print_counters();
    print_regions();
    print_failures();
    if (report_.path) print_path(*report_.path);
    if (report_.parallelism) print_parallelism(*report_.parallelism);
    print_accounts();
  }

 private:
  template <class Rows, class CellsOf>
  void print_table(Cells headings, const Rows& rows, const CellsOf& cells_of) const {
    Table table(std::move(headings));
    for (std::size_t i = 0; i < std::min(rows.size(), most_rows_); ++i) table.add(cells_of(rows[i]));
    table.print();
    if (rows.size() > most_rows_)
      fmt::print("... and {} more; --all shows them\n", count_text(rows.size() - most_rows_));
  }

  void print_programs() const;
  void print_heading() const;
  void print_findings() const;
  void print_kinds() const;
  void print_tracks() const;
  void print_data() const;
  void print_counters() const;
  void print_regions() const;
  void print_failures() const;
  void print_path(const CriticalPath& path) const;
  void print_steps(const CriticalPath& path) const;
  void print_parallelism(const Parallelism& parallelism) const;
  void print_accounts() const;

  const Report& report_;
  const Profile& profile_;
  const Summary& summary_;
  const std::size_t most_rows_;
};

/// Says what names such as "process 2" stand for, unless there are only the nodes of one job.
void Printer::print_programs() const {
  if (profile_.programs.size() == 1) return;
  std::set<std::string> listed;
  for (const ProcessFigures& process : summary_.processes) {
    if (process.node != 0 || !listed.insert(process.name).second) continue;
    if (listed.size() > most_rows_) return fmt::print("and more, which --all lists\n");
    fmt::print("{}, on {}: {}\n", process.name, one_line(process.host), joined(process.command, " "));
  }
}

void Printer::print_heading() const {
  const ProcessFigures& first = summary_.processes.front();
  const std::size_t processes = summary_.processes.size();
  fmt::print("{}\n{} in {}, on {}{}, at {}\n", joined(first.command, " "),
             counted(summary_.operations, "operation"), duration_text(summary_.elapsed), one_line(first.host),
             processes > 1 ? fmt::format(" ({} runtimes)", processes) : "", utc_text(first.started));
  if (summary_.lifetime)
    fmt::print("With what came before and after, it lived for {}.\n", duration_text(*summary_.lifetime));
  print_programs();
  for (const Warning& warning : summary_.warnings) fmt::print("warning: {}\n", warning.text);
}

void Printer::print_findings() const {
  for (int number = 1; const Finding& finding : report_.findings) {
    Cells subject;
    if (finding.kind) subject.push_back(one_line(*finding.kind));
    if (finding.source) subject.push_back(one_line(*finding.source));
    fmt::print("\n{}. {}{}{}{}\n   {}\n   {}\n", number++, name_of(finding.cause),
               subject.empty() ? "" : ": ", fmt::join(subject, ", "),
               finding.cause != Finding::SATURATED ? " (costs " + duration_text(finding.cost) + ")" : "",
               finding.text, finding.advice);
  }
  print_table({"unfinished<", "state<", "on<", "started at", "for", "source<", "tags<"}, summary_.unfinished,
              [](const UnfinishedFigures& each) {
                return Cells{kind_text(each.name, each.type),
                             each.is_blocked ? "blocked" : "running",
                             one_line(each.track),
                             moment_text(each.started),
                             duration_text(each.age),
                             each.source ? one_line(*each.source) : "-",
                             each.tags.empty() ? "" : one_line(each.tags)};
              });
}

void Printer::print_kinds() const {
  const auto any_kind = [this](auto has) { return std::ranges::any_of(summary_.kinds, has); };
  const bool leaves_cpu =
      any_kind([](const KindFigures& kind) { return kind.off_cpu > kind.time.running / 100; });
  const bool uses_gpu = any_kind([](const KindFigures& kind) { return kind.device_time.count() != 0; });
  const bool has_sources = any_kind([](const KindFigures& kind) { return kind.source.has_value(); });
  Cells headings{"kind<", "count", "running",        "blocked",      "median",
                 "p99",   "max",   "median waiting", "median queued"};
  if (leaves_cpu) headings.emplace_back("off CPU");
  if (uses_gpu) headings.emplace_back("on GPU");
  if (has_sources) headings.emplace_back("source<");
  print_table(headings, summary_.kinds, [&](const KindFigures& kind) {
    Cells cells{kind_text(kind.name, kind.type), count_text(kind.count), time_if_any(kind.time.running),
                time_if_any(kind.time.blocked)};
    for (const auto& time : {kind.median, kind.p99, kind.maximum, kind.waiting_median, kind.queued_median})
      cells.push_back(time_if_known(time));
    if (leaves_cpu) cells.push_back(time_if_any(kind.off_cpu.value_or(TotalDuration())));
    if (uses_gpu) cells.push_back(time_if_any(kind.device_time));
    if (has_sources)
      cells.push_back(kind.source ? one_line(kind.source->substr(kind.source->rfind('/') + 1)) : "-");
    return cells;
  });
}

void Printer::print_tracks() const {
  const bool has_pinned =
      std::ranges::any_of(summary_.tracks, [](const TrackFigures& track) { return track.pinned > 0U; });
  const bool has_callbacks = std::ranges::any_of(
      summary_.tracks, [](const TrackFigures& track) { return track.in_callbacks.count() != 0; });
  Cells headings{"processor<", "operations", "busy", "utilisation"};
  if (has_callbacks) headings.emplace_back("in callbacks");
  if (has_pinned) headings.emplace_back("pinned");
  print_table(headings, summary_.tracks, [&](const TrackFigures& track) {
    Cells cells{one_line(track.name), count_text(track.operations), duration_text(track.busy),
                fmt::format("{:.1f}%", 100 * track.utilisation)};
    if (has_callbacks) cells.push_back(time_if_any(track.in_callbacks));
    if (has_pinned) cells.push_back(track.pinned ? count_text(*track.pinned) : "-");
    return cells;
  });
}

void Printer::print_data() const {
  print_table({"from<", "to<", "transfers", "bytes", "time", "bandwidth"}, summary_.transfers,
              [](const TransferFigures& each) {
                return Cells{each.source ? one_line(*each.source) : "(fill or gather)",
                             each.target ? one_line(*each.target) : "(scatter)",
                             count_text(each.count),
                             bytes_text(static_cast<double>(each.bytes)),
                             duration_text(each.time),
                             each.bytes_per_second ? bytes_text(*each.bytes_per_second) + "/s" : "-"};
              });
  print_table({"memory<", "instances", "peak", "at"}, summary_.memories, [](const MemoryFigures& each) {
    return Cells{one_line(each.name), count_text(each.instances),
                 bytes_text(static_cast<double>(each.peak_bytes)), moment_text(each.peak_at)};
  });
}

void Printer::print_counters() const {
  print_table({"kind<", "counter<", "total", "per task", "unit<", "<"}, summary_.counters,
              [](const CounterFigures& each) {
                std::string note = each.estimated != 0 ? "estimated " : "";
                if (each.reason)
                  note += fmt::format("not counted for {}: {}", counted(each.uncounted, "task"),
                                      one_line(*each.reason));
                return Cells{one_line(each.kind),    one_line(each.name),    number_text(each.total),
                             number_text(each.mean), each.unit.value_or(""), note};
              });
}

void Printer::print_regions() const {
  print_table({"region<", "groups<", "calls", "child calls", "inclusive", "exclusive", "<"}, summary_.regions,
              [](const RegionFigures& each) {
                Cells counts;
                for (const auto& [event, total] : each.counters)
                  counts.push_back(one_line(event) + " " +
                                   (total ? fmt::format("{} {}", number_text(total),
                                                        debrief::analysis::unit_of_event(event))
                                          : "not counted"));
                return Cells{region_text(each.name, each.place),
                             one_line(each.groups),
                             count_text(each.calls),
                             count_text(each.child_calls),
                             duration_text(each.inclusive),
                             duration_text(each.exclusive),
                             fmt::to_string(fmt::join(counts, ", "))};
              });
  print_table({"thread<", "call path<", "calls", "inclusive", "exclusive"}, summary_.call_paths,
              [](const CallPathFigures& each) {
                return Cells{one_line(each.thread),
                             (each.task ? one_line(*each.task) + ": " : "") + joined(each.regions, " > "),
                             count_text(each.calls), duration_text(each.inclusive),
                             duration_text(each.exclusive)};
              });
  print_table({"sample<", "count", "min", "mean", "max"}, summary_.samples, [](const SampleFigures& each) {
    return Cells{one_line(each.name), count_text(each.count), number_text(each.minimum),
                 number_text(each.mean), number_text(each.maximum)};
  });
  print_table(
      {"messages<", "sent", "bytes", "received", "bytes"}, summary_.messages, [](const MessageFigures& each) {
        return Cells{fmt::format("node {} to {}", each.from, each.to), count_text(each.sent),
                     bytes_text(each.bytes_sent), count_text(each.received), bytes_text(each.bytes_received)};
      });
}

void Printer::print_failures() const {
  print_table({"failed<", "count", "first at", "reason<"}, report_.listed_failures(),
              [](const Failure& each) {
                return Cells{one_line(each.name), count_text(each.count),
                             each.first ? moment_text(*each.first) : "-", one_line(each.reason)};
              });
  if (const std::uint64_t unlisted = report_.unlisted_failures(); unlisted != 0)
    fmt::print("... and {}, which the CSV export lists\n", counted(unlisted, "further failure"));
}

void Printer::print_path(const CriticalPath& path) const {
  Cells parts;
  for (const auto& [time, label] : {std::pair{path.running, "running"},
                                    {path.queued, "queued for a processor"},
                                    {path.outside, "outside tasks"},
                                    {path.handover, "passing on events"},
                                    {path.unknown, "unexplained"}}) {
    if (time.count() != 0)
      parts.push_back(fmt::format("{} {} ({})", duration_text(time), label, percent_text(time, path.length)));
  }
  fmt::print("\nCritical path, the chain that set the run time of {}:\n  {}\n", duration_text(path.length),
             fmt::join(parts, "\n  "));
  print_table({"on the path<", "steps", "running", "queued", "share"}, path.kinds,
              [&](const CriticalPath::KindShare& share) {
                return Cells{one_line(profile_.kinds[share.kind].name), count_text(share.steps),
                             time_if_any(share.running), time_if_any(share.queued),
                             percent_text(share.running + share.queued, path.length)};
              });
  print_steps(path);
}

void Printer::print_steps(const CriticalPath& path) const {
  std::vector<Index> shown = path.longest_steps(Report::most_steps);
  std::ranges::stable_sort(shown, std::greater(),
                           [&](Index step) { return path.steps[step].to - path.steps[step].from; });
  shown.resize(std::min(shown.size(), most_rows_ / 2));
  std::ranges::sort(shown);
  const std::size_t all = path.steps.size();
  Table table({shown.size() == all ? "step<" : fmt::format("longest of {}<", counted(all, "step")), "at",
               "queued", "running", "on<", "reached by<"});
  for (const Index index : shown) {
    const CriticalPath::Step& step = path.steps[index];
    const std::optional<Operation> operation = operation_of(profile_, step);
    table.add({operation ? one_line(profile_.kinds[operation->kind].name) : "(between operations)",
               moment_text(step.from), time_if_any(step.queued), time_if_any(step.running),
               operation && operation->is_work() ? one_line(profile_.tracks[operation->track].name) : "",
               std::string(!operation && step.via == Via::OUTSIDE ? "" : name_of(step.via))});
  }
  table.print();
}

void Printer::print_parallelism(const Parallelism& parallelism) const {
  constexpr std::size_t most_shares = 4;
  if (!parallelism.average) return;
  Cells shares;
  for (const Parallelism::KindShare& share : parallelism.kinds) {
    if (shares.size() < most_shares)
      shares.push_back(one_line(report_.name_of(share)) + " " +
                       percent_text(share.running, parallelism.span));
  }
  fmt::print(
      "\nWork: {}. Span, the longest chain of dependencies: {}{}.\n"
      "Work / span is {:.2f}. {}.\n",
      duration_text(parallelism.work), duration_text(parallelism.span),
      shares.empty() ? "" : fmt::format(" ({})", fmt::join(shares, ", ")), *parallelism.average,
      parallelism.speedup_bound
          ? fmt::format("If each operation took as long as it did, more processors could make this run at "
                        "most {:.2f} times as fast",
                        *parallelism.speedup_bound)
          : "The program divides its work among its threads, so more of them would give another span");
  if (parallelism.bound_work > parallelism.span)
    fmt::print("That counts {} of work which is bound to its processor.\n",
               duration_text(parallelism.bound_work));
  if (parallelism.unknown_dependencies != 0) {
    fmt::print("Dependencies that the recording cannot trace, and the span leaves out: {}.\n",
               count_text(parallelism.unknown_dependencies));
  }
}

void Printer::print_accounts() const {
  const Accounts& accounts = summary_.accounts;
  fmt::print("\nRecorded {}, of {}: {} dropped, {} lost with a node, {} unfinished.\n",
             counted(accounts.recorded, "response"),
             accounts.one_in == 1 ? "every operation" : "one operation in " + count_text(accounts.one_in),
             count_text(accounts.dropped), count_text(accounts.lost), count_text(accounts.unfinished));
  if (const debrief::Ledger& own = accounts.program; own.requested != 0) {
    fmt::print("The program made {} of its own: {} delivered, {} suppressed, {} dropped, {} lost.\n",
               counted(own.requested, "request"), count_text(own.delivered), count_text(own.suppressed),
               count_text(own.dropped), count_text(own.lost));
    if (own.threw != 0) fmt::print("Of its callbacks, {} threw.\n", count_text(own.threw));
  }
  if (summary_.clock_error.count() != 0)
    fmt::print("The nodes' clocks agree to within {}.\n", duration_text(summary_.clock_error));
}

}  // namespace

void print_report(const Report& report, std::size_t most_rows) { Printer(report, most_rows).print(); }
