// The report as JSON, which `--json` prints and the page embeds.
#include <fmt/format.h>

#include "output/json.h"
#include "output/text.h"

namespace {

Json split_json(const TimeSplit& time) {
  return {{"waiting_ns", json_of(time.waiting)},
          {"queued_ns", json_of(time.queued)},
          {"running_ns", json_of(time.running)},
          {"blocked_ns", json_of(time.blocked)}};
}

template <class Rows, class Convert>
Json json_array(const Rows& rows, Convert convert) {
  Json array = Json::array();
  for (const auto& row : rows) array.push_back(convert(row));
  return array;
}

Json process_json(const ProcessFigures& process) {
  return {{"name", process.name},
          {"node", process.node},
          {"host", process.host},
          {"command", process.command},
          {"started", utc_text(process.started)}};
}

Json window_json(const Profile& profile) {
  if (!profile.excerpt) return nullptr;
  return {{"from_ns", profile.excerpt->window.from},
          {"to_ns", profile.excerpt->window.to},
          {"trimmed", profile.excerpt->is_trimmed}};
}

Json finding_json(const Finding& finding) {
  return {{"id", name_of(finding.cause)},
          {"kind", json_of(finding.kind)},
          {"source", json_of(finding.source)},
          {"cost_ns", json_of(finding.cost)},
          {"text", finding.text},
          {"advice", finding.advice},
          {"predicted_gain_ns", json_of(finding.predicted_gain)}};
}

Json unfinished_json(const UnfinishedFigures& each) {
  return {{"name", each.name},
          {"type", printed(each.type)},
          {"state", each.is_blocked ? "blocked" : "running"},
          {"track", each.track},
          {"source", json_of(each.source)},
          {"tags", each.tags},
          {"started_ns", each.started},
          {"age_ns", json_of(each.age)}};
}

Json kind_json(const KindFigures& kind) {
  Json out{
      {"name", kind.name},           {"type", printed(kind.type)},      {"count", kind.count},
      {"failed", kind.failed},       {"total_ns", json_of(kind.total)}, {"median_ns", json_of(kind.median)},
      {"p99_ns", json_of(kind.p99)}, {"max_ns", json_of(kind.maximum)}};
  out.update(split_json(kind.time));
  out.update({{"source", json_of(kind.source)},
              {"running_median_ns", json_of(kind.running_median)},
              {"running_p99_ns", json_of(kind.running_p99)},
              {"waiting_median_ns", json_of(kind.waiting_median)},
              {"queued_median_ns", json_of(kind.queued_median)},
              {"off_cpu_ns", json_of(kind.off_cpu)},
              {"gpu_ns", json_of(kind.device_time)}});
  out["histogram"] = json_array(kind.histogram, [](const KindFigures::Bucket& bucket) {
    return Json{{"from_ns", json_of(bucket.from)}, {"to_ns", json_of(bucket.to)}, {"count", bucket.count}};
  });
  return out;
}

Json track_json(const TrackFigures& track) {
  Json out{{"name", track.name},
           {"is_device", track.is_device},
           {"operations", track.operations},
           {"busy_ns", json_of(track.busy)},
           {"callbacks_ns", json_of(track.in_callbacks)},
           {"utilisation", track.utilisation}};
  if (track.pinned) out["pinned"] = *track.pinned;
  return out;
}

Json transfers_json(const TransferFigures& transfers) {
  return {{"source", json_of(transfers.source)},
          {"target", json_of(transfers.target)},
          {"count", transfers.count},
          {"bytes", transfers.bytes},
          {"time_ns", json_of(transfers.time)},
          {"bytes_per_second", json_of(transfers.bytes_per_second)}};
}

Json memory_json(const MemoryFigures& memory) {
  return {{"name", memory.name},
          {"instances", memory.instances},
          {"peak_bytes", memory.peak_bytes},
          {"peak_at_ns", memory.peak_at}};
}

Json counter_json(const CounterFigures& counter) {
  return {{"kind", counter.kind},
          {"name", counter.name},
          {"total", json_of(counter.total)},
          {"unit", json_of(counter.unit)},
          {"operations", counter.operations},
          {"estimated", counter.estimated},
          {"uncounted", counter.uncounted},
          {"reason", json_of(counter.reason)}};
}

Json with_calls(Json out, const CallFigures& calls) {
  Json counters = Json::object();
  for (const auto& [event, total] : calls.counters) counters[event] = json_of(total);
  out.update({{"groups", calls.groups},
              {"calls", calls.calls},
              {"child_calls", calls.child_calls},
              {"inclusive_ns", json_of(calls.inclusive)},
              {"exclusive_ns", json_of(calls.exclusive)},
              {"counters", counters}});
  return out;
}

Json region_json(const RegionFigures& region) {
  return with_calls({{"name", region.name}, {"place", printed(region.place)}}, region);
}

Json call_path_json(const CallPathFigures& path) {
  return with_calls({{"thread", path.thread}, {"task", json_of(path.task)}, {"regions", path.regions}}, path);
}

Json sample_json(const SampleFigures& sample) {
  return {{"name", sample.name},          {"count", sample.count},
          {"minimum", sample.minimum},    {"maximum", sample.maximum},
          {"mean", json_of(sample.mean)}, {"sum_of_squares", json_of(sample.sum_of_squares)}};
}

Json messages_json(const MessageFigures& messages) {
  return {{"from", messages.from},         {"to", messages.to},
          {"sent", messages.sent},         {"bytes_sent", whole(messages.bytes_sent)},
          {"received", messages.received}, {"bytes_received", whole(messages.bytes_received)}};
}

Json failure_json(const Failure& failure) {
  return {{"name", failure.name},
          {"reason", failure.reason},
          {"count", failure.count},
          {"first_at_ns", json_of(failure.first)}};
}

Json accounts_json(const Accounts& accounts) {
  const debrief::Ledger& program = accounts.program;
  return {{"one_in", accounts.one_in},
          {"recorded", accounts.recorded},
          {"dropped", accounts.dropped},
          {"lost", accounts.lost},
          {"unfinished", accounts.unfinished},
          {"program",
           {{"requested", program.requested},
            {"delivered", program.delivered},
            {"suppressed", program.suppressed},
            {"dropped", program.dropped},
            {"lost", program.lost},
            {"threw", program.threw}}}};
}

Json step_json(const Profile& profile, const CriticalPath::Step& step) {
  const std::optional<Operation> operation = operation_of(profile, step);
  const bool is_work = operation && operation->is_work();
  return {{"name", operation ? Json(profile.kinds[operation->kind].name) : Json()},
          {"event", operation ? Json(event_text(profile, *operation, operation->event)) : Json()},
          {"track", is_work ? Json(profile.tracks[operation->track].name) : Json()},
          {"from_ns", step.from},
          {"to_ns", step.to},
          {"running_ns", json_of(step.running)},
          {"queued_ns", json_of(step.queued)},
          {"via", name_of(step.via)}};
}

Json critical_path_json(const Report& report) {
  if (!report.parallelism) return nullptr;
  const CriticalPath absent;
  const CriticalPath& path = report.path ? *report.path : absent;
  const auto part = [&](Duration time) { return report.path ? json_of(time) : Json(); };
  const Parallelism& parallelism = *report.parallelism;
  return {{"length_ns", json_of(report.summary.elapsed)},
          {"running_ns", part(path.running)},
          {"queued_ns", part(path.queued)},
          {"outside_ns", part(path.outside)},
          {"handover_ns", part(path.handover)},
          {"unknown_ns", part(path.unknown)},
          {"work_ns", json_of(parallelism.work)},
          {"span_ns", json_of(parallelism.span)},
          {"parallelism", json_of(parallelism.average)},
          {"speedup_bound", json_of(parallelism.speedup_bound)},
          {"depends_on_threads", parallelism.depends_on_threads},
          {"unknown_dependencies", parallelism.unknown_dependencies},
          {"kinds", Json::array()},
          {"span_kinds", Json::array()},
          {"steps", Json::array()},
          {"unlisted_steps", path.steps.size() - std::min(path.steps.size(), Report::most_steps)}};
}

/// A list that can have an element for each kind, or many thousands for another reason.
struct LongList {
  std::size_t size = 0;
  std::function<Json(std::size_t)> element;
};
/// By their JSON pointers.
using LongLists = std::map<std::string, LongList>;

template <class Rows, class Convert>
LongList long_list(const Rows& rows, Convert convert) {
  return {rows.size(), [&rows, convert](std::size_t row) { return convert(rows[row]); }};
}

LongLists long_lists(const Report& report) {
  const Profile& profile = report.graph.profile();
  LongLists lists{{"/kinds", long_list(report.summary.kinds, kind_json)},
                  {"/counters", long_list(report.summary.counters, counter_json)}};
  if (!report.parallelism) return lists;
  lists["/critical_path/span_kinds"] =
      long_list(report.parallelism->kinds, [&](const Parallelism::KindShare& share) {
        return Json{{"name", report.name_of(share)}, {"running_ns", json_of(share.running)}};
      });
  if (!report.path) return lists;
  lists["/critical_path/kinds"] = long_list(report.path->kinds, [&](const CriticalPath::KindShare& share) {
    return Json{{"name", profile.kinds[share.kind].name},
                {"steps", share.steps},
                {"running_ns", json_of(share.running)},
                {"queued_ns", json_of(share.queued)}};
  });
  const std::vector<Index> listed = report.path->longest_steps(Report::most_steps);
  lists["/critical_path/steps"] = {listed.size(), [&, listed](std::size_t row) {
                                     return step_json(profile, report.path->steps[listed[row]]);
                                   }};
  return lists;
}

/// Prints what `value.dump(2)` would, with the long lists in their places. `place` is the value's pointer,
/// and `margin` what begins a new line at its depth.
void print_json(const Json& value, const LongLists& lists, const std::string& place,
                const std::string& margin) {
  const auto indented = [](const Json& json, std::string_view line_break) {
    std::string text;
    for (const char each : json.dump(2)) each == '\n' ? text += line_break : text += each;
    return text;
  };
  const std::string inner = margin + "  ";
  if (const auto list = lists.find(place); list != lists.end() && list->second.size != 0) {
    for (std::size_t row = 0; row < list->second.size; ++row)
      fmt::print("{}{}{}", row == 0 ? '[' : ',', inner, indented(list->second.element(row), inner));
    fmt::print("{}]", margin);
  } else if (value.is_object() && !value.empty()) {
    for (char opener = '{'; const auto& member : value.items()) {
      fmt::print("{}{}{}: ", std::exchange(opener, ','), inner, Json(member.key()).dump());
      print_json(member.value(), lists, place + '/' + member.key(), inner);
    }
    fmt::print("{}}}", margin);
  } else {
    fmt::print("{}", indented(value, margin));
  }
}

/// The report, with its long lists left empty.
Json outline_json(const Report& report) {
  const Summary& summary = report.summary;
  return {{"findings", json_array(report.findings, finding_json)},
          {"file", summary.file},
          {"complete", summary.is_complete},
          {"warnings", json_array(summary.warnings, [](const Warning& warning) { return warning.text; })},
          {"processes", json_array(summary.processes, process_json)},
          {"elapsed_ns", json_of(summary.elapsed)},
          {"window", window_json(report.graph.profile())},
          {"lifetime_ns", json_of(summary.lifetime)},
          {"unfinished", json_array(summary.unfinished, unfinished_json)},
          {"clock_error_ns", json_of(summary.clock_error)},
          {"operations", summary.operations},
          {"time", split_json(summary.time)},
          {"kinds", Json::array()},
          {"processors", json_array(summary.tracks, track_json)},
          {"transfers", json_array(summary.transfers, transfers_json)},
          {"memories", json_array(summary.memories, memory_json)},
          {"counters", Json::array()},
          {"regions", json_array(summary.regions, region_json)},
          {"call_paths", json_array(summary.call_paths, call_path_json)},
          {"samples", json_array(summary.samples, sample_json)},
          {"messages", json_array(summary.messages, messages_json)},
          {"failures", json_array(report.listed_failures(), failure_json)},
          {"unlisted_failures", report.unlisted_failures()},
          {"accounts", accounts_json(summary.accounts)},
          {"critical_path", critical_path_json(report)}};
}

}  // namespace

Json report_json(const Report& report) {
  Json json = outline_json(report);
  for (const auto& [place, list] : long_lists(report)) {
    Json& array = json[Json::json_pointer(place)];
    for (std::size_t row = 0; row < list.size; ++row) array.push_back(list.element(row));
  }
  return json;
}

void print_report_json(const Report& report) {
  print_json(outline_json(report), long_lists(report), "", "\n");
  fmt::print("\n");
}
