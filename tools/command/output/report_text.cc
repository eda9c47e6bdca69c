#include "output/report_text.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

#include "output/text.h"

namespace {

using Row = std::vector<std::string>;

std::string name(const Json& text) { return one_line(text.get<std::string>()); }
std::string time(const Json& value) { return value.is_null() ? "-" : duration_text(value); }
std::string time_if_any(const Json& value) { return value == 0 ? "-" : time(value); }
std::string count(const Json& value) { return count_text(value); }
std::string percent(double part, double all) {
  return fmt::format("{:.1f}%", all > 0 ? 100 * part / all : 0.0);
}
std::string number(double value) {
  const bool is_count = value >= 0 && value < 1e18 && value == std::floor(value);
  return is_count ? count_text(static_cast<std::uint64_t>(value)) : fmt::format("{:.6g}", value);
}

class Printer {
 public:
  Printer(const Json& report, std::size_t most_rows) : report_(report), most_rows_(most_rows) {}

  void print() const {
    print_heading();
    print_kinds();
    print_machine();
    print_counters();
    print_regions();
    print_failures();
    if (const Json& path = report_["critical_path"]; !path.is_null()) print_path(path);
    print_accounts();
  }

 private:
  template <class MakeRow>
  void print_table(Row headings, const Json& items, MakeRow&& make_row) const {
    Table table(std::move(headings));
    for (std::size_t i = 0; i < std::min(items.size(), most_rows_); ++i) table.add(make_row(items[i]));
    table.print();
    if (items.size() > most_rows_)
      fmt::print("... and {} more; --all shows them\n", count_text(items.size() - most_rows_));
  }

  void print_programs() const;
  void print_heading() const;
  void print_kinds() const;
  void print_machine() const;
  void print_counters() const;
  void print_regions() const;
  void print_failures() const;
  void print_path(const Json& path) const;
  void print_steps(const Json& path) const;
  void print_accounts() const;

  const Json& report_;
  const std::size_t most_rows_;
};

/// Says what the lanes' names stand for, if they are not just the nodes of one job.
void Printer::print_programs() const {
  std::set<std::string> listed;
  for (const Json& process : report_["processes"]) {
    const std::string place = process["name"];
    if (place.starts_with("node") || process["node"] != 0 || !listed.insert(place).second) continue;
    if (listed.size() > most_rows_) return fmt::print("and more, which --all lists\n");
    Row words;
    for (const Json& word : process["command"]) words.push_back(name(word));
    fmt::print("{}, on {}: {}\n", place, name(process["host"]), fmt::join(words, " "));
  }
}

void Printer::print_heading() const {
  const Json& first = report_["processes"].front();
  Row words;
  for (const Json& word : first["command"]) words.push_back(name(word));
  const std::size_t processes = report_["processes"].size();
  fmt::print("{}\n{} in {}, on {}{}, at {}\n", fmt::join(words, " "),
             counted(report_["operations"], "operation"), time(report_["elapsed_ns"]), name(first["host"]),
             processes > 1 ? fmt::format(" ({} runtimes)", processes) : "", name(first["started"]));
  print_programs();
  for (const Json& warning : report_["warnings"]) fmt::print("warning: {}\n", warning.get<std::string>());
}

void Printer::print_kinds() const {
  const Json& kinds = report_["kinds"];
  const bool uses_gpu = std::ranges::any_of(kinds, [](const Json& kind) { return kind["gpu_ns"] != 0; });
  Row headings{"kind<", "count", "total", "median", "p99", "max", "waiting", "queued", "running", "blocked"};
  if (uses_gpu) headings.emplace_back("on GPU");
  print_table(headings, kinds, [&](const Json& kind) {
    Row row{name(kind["name"]) + (kind["type"] == "task" ? "" : " (" + name(kind["type"]) + ")"),
            count(kind["count"])};
    for (const char* field : {"total_ns", "median_ns", "p99_ns", "max_ns"}) row.push_back(time(kind[field]));
    for (const char* field : {"waiting_ns", "queued_ns", "running_ns", "blocked_ns"})
      row.push_back(time_if_any(kind[field]));
    if (uses_gpu) row.push_back(time_if_any(kind["gpu_ns"]));
    return row;
  });
  if (kinds.empty()) return;
  const Json& all = report_["time"];
  fmt::print("\nTasks and transfers spent {} waiting for inputs, {} queued, {} running and {} blocked.\n",
             time(all["waiting_ns"]), time(all["queued_ns"]), time(all["running_ns"]),
             time(all["blocked_ns"]));
}

void Printer::print_machine() const {
  print_table({"processor<", "operations", "busy", "utilisation"}, report_["processors"],
              [](const Json& each) {
                return Row{name(each["name"]), count(each["operations"]), time(each["busy_ns"]),
                           percent(each["utilisation"], 1)};
              });
  print_table({"from<", "to<", "transfers", "bytes", "time", "bandwidth"}, report_["transfers"],
              [](const Json& each) {
                const Json& rate = each["bytes_per_second"];
                return Row{each["source"].is_null() ? "(fill or gather)" : name(each["source"]),
                           each["target"].is_null() ? "(scatter)" : name(each["target"]),
                           count(each["count"]),
                           bytes_text(each["bytes"]),
                           time(each["time_ns"]),
                           rate.is_null() ? "-" : bytes_text(rate) + "/s"};
              });
  print_table({"memory<", "instances", "peak", "at"}, report_["memories"], [](const Json& each) {
    return Row{name(each["name"]), count(each["instances"]), bytes_text(each["peak_bytes"]),
               time(each["peak_at_ns"])};
  });
}

void Printer::print_counters() const {
  print_table({"kind<", "counter<", "total", "per task", "<"}, report_["counters"], [](const Json& each) {
    std::string note = each["estimated"] != 0 ? "estimated " : "";
    if (each["uncounted"] != 0)
      note += fmt::format("not counted for {}: {}", counted(each["uncounted"], "task"), name(each["reason"]));
    const Json& total = each["total"];
    return Row{name(each["kind"]), name(each["name"]), total.is_null() ? "-" : number(total),
               total.is_null() ? "-" : number(total.get<double>() / each["operations"].get<double>()), note};
  });
}

void Printer::print_regions() const {
  print_table({"region<", "groups<", "calls", "child calls", "inclusive", "exclusive", "<"},
              report_["regions"], [](const Json& each) {
                Row counts;
                for (const auto& [event, total] : each["counters"].items())
                  counts.push_back(one_line(event) + " " + (total.is_null() ? "not counted" : number(total)));
                return Row{
                    name(each["name"]) + (each["place"] == "thread" ? "" : " (" + name(each["place"]) + ")"),
                    name(each["groups"]),
                    count(each["calls"]),
                    count(each["child_calls"]),
                    time(each["inclusive_ns"]),
                    time(each["exclusive_ns"]),
                    fmt::to_string(fmt::join(counts, ", "))};
              });
  print_table({"thread<", "call path<", "calls", "inclusive", "exclusive"}, report_["call_paths"],
              [](const Json& each) {
                Row names;
                for (const Json& region : each["regions"]) names.push_back(name(region));
                return Row{name(each["thread"]),
                           fmt::format("{}{}", each["task"].is_null() ? "" : name(each["task"]) + ": ",
                                       fmt::join(names, " > ")),
                           count(each["calls"]), time(each["inclusive_ns"]), time(each["exclusive_ns"])};
              });
  print_table({"sample<", "count", "min", "mean", "max"}, report_["samples"], [](const Json& each) {
    return Row{name(each["name"]), count(each["count"]), number(each["minimum"]),
               each["mean"].is_null() ? "-" : number(each["mean"]), number(each["maximum"])};
  });
  print_table({"messages<", "sent", "bytes", "received", "bytes"}, report_["messages"], [](const Json& each) {
    return Row{fmt::format("node {} to {}", each["from"].get<int>(), each["to"].get<int>()),
               count(each["sent"]), bytes_text(each["bytes_sent"]), count(each["received"]),
               bytes_text(each["bytes_received"])};
  });
}

void Printer::print_failures() const {
  print_table({"failed<", "count", "first at", "reason<"}, report_["failures"], [](const Json& each) {
    return Row{name(each["name"]), count(each["count"]), time(each["first_at_ns"]), name(each["reason"])};
  });
  if (const Json& unlisted = report_["unlisted_failures"]; unlisted != 0)
    fmt::print("... and {}, which the CSV export lists\n", counted(unlisted, "further failure"));
}

void Printer::print_path(const Json& path) const {
  const double length = path["length_ns"];
  Row parts;
  for (const auto& [field, label] : {std::pair{"running_ns", "running"},
                                     {"queued_ns", "queued for a processor"},
                                     {"outside_ns", "outside tasks"},
                                     {"handover_ns", "passing on events"},
                                     {"unknown_ns", "unexplained"}}) {
    if (path[field] != 0)
      parts.push_back(fmt::format("{} {} ({})", time(path[field]), label, percent(path[field], length)));
  }
  fmt::print("\nCritical path, the chain that set the run time of {}:\n  {}\n", time(path["length_ns"]),
             fmt::join(parts, "\n  "));
  print_table({"on the path<", "steps", "running", "queued", "share"}, path["kinds"], [&](const Json& kind) {
    return Row{name(kind["name"]), count(kind["steps"]), time_if_any(kind["running_ns"]),
               time_if_any(kind["queued_ns"]),
               percent(kind["running_ns"].get<double>() + kind["queued_ns"].get<double>(), length)};
  });
  print_steps(path);

  if (path["speedup_bound"].is_null()) return;
  Row shares;
  for (const Json& kind : path["span_kinds"]) {
    if (shares.size() < 4)
      shares.push_back(name(kind["name"]) + " " + percent(kind["running_ns"], path["span_ns"]));
  }
  fmt::print(
      "\nWork: {}. Span, the run time with unlimited processors: {} ({}).\n"
      "Work / span is {:.2f}. More processors could make this run at most {:.2f} times as fast.\n",
      time(path["work_ns"]), time(path["span_ns"]), fmt::join(shares, ", "),
      path["parallelism"].get<double>(), path["speedup_bound"].get<double>());
  if (const Json& unknown = path["unknown_dependencies"]; unknown != 0)
    fmt::print("Dependencies that the recording cannot trace, and the span leaves out: {}.\n",
               count(unknown));
}

void Printer::print_steps(const Json& path) const {
  std::vector<const Json*> steps;
  for (const Json& step : path["steps"]) steps.push_back(&step);
  const std::size_t all = steps.size() + path["unlisted_steps"].get<std::size_t>();
  std::ranges::stable_sort(steps, std::greater(), [](const Json* step) {
    return (*step)["to_ns"].get<Timestamp>() - (*step)["from_ns"].get<Timestamp>();
  });
  steps.resize(std::min(steps.size(), most_rows_ / 2));
  std::ranges::sort(steps);
  Table table({steps.size() == all ? "step<" : fmt::format("longest of {}<", counted(all, "step")), "at",
               "queued", "running", "on<", "reached by<"});
  for (const Json* pointer : steps) {
    const Json& step = *pointer;
    const bool is_outside = step["name"].is_null();
    table.add({is_outside ? "(between operations)" : name(step["name"]), time(step["from_ns"]),
               time_if_any(step["queued_ns"]), time_if_any(step["running_ns"]),
               step["track"].is_null() ? "" : name(step["track"]),
               is_outside && step["via"] == "outside" ? "" : name(step["via"])});
  }
  table.print();
}

void Printer::print_accounts() const {
  const Json& accounts = report_["accounts"];
  fmt::print("\nRecorded {}, of {}: {} dropped, {} lost with a node, {} unfinished.\n",
             counted(accounts["recorded"], "response"),
             accounts["one_in"] == 1 ? "every operation" : "one operation in " + count(accounts["one_in"]),
             count(accounts["dropped"]), count(accounts["lost"]), count(accounts["unfinished"]));
  if (const Json& own = accounts["program"]; own["requested"] != 0) {
    fmt::print("The program made {} of its own: {} delivered, {} suppressed, {} dropped, {} lost.\n",
               counted(own["requested"], "request"), count(own["delivered"]), count(own["suppressed"]),
               count(own["dropped"]), count(own["lost"]));
    if (own["threw"] != 0) fmt::print("Of its callbacks, {} threw.\n", count(own["threw"]));
  }
  if (report_["clock_error_ns"] != 0)
    fmt::print("The nodes' clocks agree to within {}.\n", time(report_["clock_error_ns"]));
}

}  // namespace

void print_report(const Json& report, std::size_t most_rows) { Printer(report, most_rows).print(); }
