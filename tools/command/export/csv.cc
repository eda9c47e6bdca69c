// `--format csv`, with the tables of dependencies and of regions.
#include "export/csv.h"

#include <fmt/format.h>

#include "output/text.h"

// Spreadsheets take text that begins with `=`, `+` and the like for a formula, even in quotes, unless an
// apostrophe precedes it.
std::string text_cell(std::string_view text) {
  const std::size_t first = text.find_first_not_of(' ');
  const bool is_formula = first != std::string_view::npos &&
                          std::string_view("=+-@\t\r\n").find(text[first]) != std::string_view::npos;
  std::string cell = is_formula ? "\"'" : "\"";
  for (const char letter : text) {
    cell += letter != '\0' ? std::string_view(&letter, 1) : "\uFFFD";  // Many readers end a cell at a NUL.
    if (letter == '"') cell += '"';
  }
  return cell + '"';
}

namespace {

void write_dependencies_table(const ExportJob& job, OutputFile& out) {
  const Profile& profile = *job.profile;
  if (!profile.knows_dependencies || profile.one_in != 1)
    say("the recording does not have all the dependencies");
  const Graph graph(job.profile);
  const Dependencies dependencies = find_dependencies(graph, job.window);
  const auto is_callback = [&](Index row) {
    return profile.kinds[profile.operations[row].kind].is_callback();
  };
  const auto event_of = [&](Index row) {
    return event_text(profile, profile.operations[row], profile.operations[row].event);
  };
  out.write("before,after,at_ns\r\n");
  for (const Dependency& each : dependencies.all) {
    // A call of a callback is no operation of the first table, so what it heard of stands for it.
    const Index before =
        is_callback(each.before) ? graph.cause_of_start(each.before).operation.value_or(none) : each.before;
    if (before == none || is_callback(before) || is_callback(each.after)) continue;
    const Timestamp time = each.suspension != none ? profile.suspensions[each.suspension].to
                                                   : profile.operations[each.after].start;
    out.write(fmt::format("{},{},{}\r\n", event_of(before), event_of(each.after), time));
  }
  if (dependencies.thinned != 0)
    say(counted(dependencies.thinned, "operation") +
        " after a merge of more than 64 got a row only for the input that came last");
}

void write_regions_table(const ExportJob& job, OutputFile& out) {
  const RegionTables& regions = job.profile->regions;
  std::vector<std::string> cells(regions.rows.size());                          // Those before the times.
  std::vector<std::pair<std::string, std::string>> paths(regions.rows.size());  // The task, and the regions.
  for (std::size_t index = 0; index < regions.rows.size(); ++index) {
    const RegionRow& row = regions.rows[index];
    paths[index] = row.is_root() ? std::pair(row.name, std::string()) : paths[row.parent];
    if (row.is_root()) continue;
    auto& [task, path] = paths[index];
    path += (regions.rows[row.parent].is_root() ? "" : " > ") + row.name;
    cells[index] = fmt::format("{},{},{},{},{}", text_cell(row.name), text_cell(row.groups),
                               text_cell(regions.threads[row.thread].name),
                               task.empty() ? "" : text_cell(task), text_cell(path));
  }
  out.write("name,groups,thread,task,path,start_ns,end_ns\r\n");
  for (const RegionSpan& span : regions.spans) {
    if (job.window.overlaps(span.from, span.to))
      out.write(fmt::format("{},{},{}\r\n", cells[span.row], span.from, span.to));
  }
}

}  // namespace

void export_csv(const ExportJob& job) {
  OutputFile out(job.output);
  if (job.table == "dependencies") {
    write_dependencies_table(job, out);
  } else if (job.table == "regions") {
    write_regions_table(job, out);
  } else {
    write_operations_table(job, out);
  }
  out.close();
}
