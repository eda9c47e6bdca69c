// The table with a row for each operation. New columns come last, so that older ones keep their places.
#include <debrief/analysis/critical_path.h>

#include <numeric>

#include "tables/parts.h"

namespace debrief::analysis {

namespace {

using OperationsBuilder = TableBuilder<Index>;

/// Finds an operation's rows in a table that is in order of operation, without a search for each cell.
template <class Row>
class RowFinder {
 public:
  RowFinder(const Profile& profile, const std::deque<Row>& rows)
      : rows_(rows), firsts_(rows.empty() ? 0 : profile.operations.size() + 1) {
    for (const Row& row : rows) ++firsts_[row.operation + 1];
    std::partial_sum(firsts_.begin(), firsts_.end(), firsts_.begin());
  }

  RowsOfOperation<Row> rows_of(Index operation) const {
    if (rows_.empty()) return {rows_.end(), rows_.end()};
    return {rows_.begin() + firsts_[operation], rows_.begin() + firsts_[operation + 1]};
  }

 private:
  const std::deque<Row>& rows_;
  std::vector<std::ptrdiff_t> firsts_;
};

void add_identity_columns(OperationsBuilder& builder, const Profile& profile) {
  builder.add("name", Column::TEXT,
              [&profile](Index row) { return text_cell(profile.kinds[profile.operations[row].kind].name); });
  builder.add("type", Column::WORD, [&profile, types = type_names(profile)](Index row) {
    return text_cell(types[profile.operations[row].kind]);
  });
  builder.add("track", Column::TEXT, [&profile](Index row) {
    const Index track = profile.operations[row].track;
    return track != none ? text_cell(profile.tracks[track].name) : Column::Cell();
  });
  for (const auto& [name, id] : {std::pair("event", &Operation::event),
                                 {"creator", &Operation::creator},
                                 {"precondition", &Operation::precondition}}) {
    builder.add(name, Column::ID,
                [&profile, id = id](Index row) { return id_cell(profile, profile.operations[row].*id); });
  }
}

void add_cause_columns(OperationsBuilder& builder, const Graph& graph) {
  const Profile& profile = graph.profile();
  std::vector<Index> causes(profile.operations.size());
  std::vector<Via> vias(causes.size());
  for (Index row = 0; row < causes.size(); ++row) {
    const Cause cause = graph.cause_of_start(row);
    causes[row] = cause.operation ? listed_operation(graph, *cause.operation) : none;
    vias[row] = cause.via;
  }
  builder.add("cause", Column::ID, [&profile, causes = std::move(causes)](Index row) {
    return id_cell(profile, causes[row] != none ? profile.operations[causes[row]].event : 0);
  });
  builder.add("via", Column::WORD, [&profile, vias = std::move(vias)](Index row) {
    return profile.operations[row].is_work() ? text_cell(name_of(vias[row])) : Column::Cell();
  });
}

void add_time_columns(OperationsBuilder& builder, const Profile& profile) {
  for (const auto& [name, time] : {std::pair("create_ns", &Operation::create),
                                   {"ready_ns", &Operation::ready},
                                   {"start_ns", &Operation::start},
                                   {"end_ns", &Operation::end},
                                   {"complete_ns", &Operation::complete}}) {
    builder.add(name, Column::TIME,
                [&profile, time = time](Index row) { return time_cell(profile.operations[row].*time); });
  }
  builder.add("blocked_ns", Column::TIME,
              [&profile](Index row) { return optional_cell(profile.blocked_time(row)); });
  builder.add("gpu_ns", Column::TIME,
              [&profile](Index row) { return optional_cell(profile.device_time(row)); });
}

void add_outcome_columns(OperationsBuilder& builder, const Graph& graph) {
  const Profile& profile = graph.profile();
  std::vector<bool> is_critical;  // Empty if that is not known.
  if (const std::optional<CriticalPath> path = find_critical_path(graph)) {
    is_critical = path->operations_on_it(profile);
  } else if (why_no_critical_path(profile) == NoCriticalPath::NO_WORK) {
    is_critical.resize(profile.operations.size());
  }
  builder.add("critical", Column::FLAG, [is_critical = std::move(is_critical)](Index row) {
    return is_critical.empty() ? Column::Cell() : Column::Cell(is_critical[row]);
  });
  builder.add("failure", Column::TEXT, [&profile](Index row) {
    const Failure* failure = profile.failure_of(row);
    return failure != nullptr ? text_cell(failure->reason) : Column::Cell();
  });
}

/// The profile has a counter for each kind and name, and the table a column for each name.
void add_counter_columns(OperationsBuilder& builder, const Profile& profile) {
  const auto values = std::make_shared<const RowFinder<CounterValue>>(profile, profile.counter_values);
  std::map<std::string_view, Index> numbers;
  const auto number_of_counter = std::make_shared<std::vector<Index>>();
  for (const KindCounter& counter : profile.counters) {
    const auto [entry, is_new] = numbers.try_emplace(counter.name, static_cast<Index>(numbers.size()));
    number_of_counter->push_back(entry->second);
    if (!is_new) continue;
    builder.add("counter " + counter.name, Column::REAL,
                [values, number_of_counter, number = entry->second](Index row) {
                  Column::Cell cell;
                  for (const CounterValue& value : values->rows_of(row)) {
                    if ((*number_of_counter)[value.counter] == number) cell = value.value;
                  }
                  return cell;
                });
  }
}

void add_launch_columns(OperationsBuilder& builder, const Profile& profile) {
  if (!profile.placements.empty()) {
    builder.add("placement", Column::TEXT, [&profile](Index row) {
      const Index placement = profile.operations[row].placement;
      return placement != none ? text_cell(profile.placements[placement].name) : Column::Cell();
    });
  }
  if (!profile.sources.empty()) {
    builder.add("source", Column::TEXT, [&profile](Index row) {
      const Index source = profile.operations[row].source;
      return source != none ? text_cell(profile.sources[source]) : Column::Cell();
    });
  }
  if (profile.has_off_cpu_times) {
    builder.add("off_cpu_ns", Column::TIME, [&profile](Index row) {
      const OffCpuTime* time = profile.off_cpu_time_of(row);
      return time != nullptr ? Column::Cell(time->asleep + time->preempted) : Column::Cell();
    });
  }
}

void add_tag_columns(OperationsBuilder& builder, const Profile& profile) {
  std::vector<Column::Type> types(profile.tag_names.size(), Column::INTEGER);
  for (const TagValue& tag : profile.tags) {
    if (std::holds_alternative<std::string>(tag.value)) types[tag.name] = Column::TEXT;
    if (std::holds_alternative<double>(tag.value) && types[tag.name] != Column::TEXT)
      types[tag.name] = Column::REAL;
  }
  const auto tags = std::make_shared<const RowFinder<TagValue>>(profile, profile.tags);
  for (Index number = 0; number < types.size(); ++number) {
    const std::string& name = profile.tag_names[number];
    builder.add(name == "size" ? name : "tag " + name, types[number], [tags, number](Index row) {
      Column::Cell cell;
      for (const TagValue& tag : tags->rows_of(row)) {
        if (tag.name == number) std::visit([&](const auto& value) { cell = value; }, tag.value);
      }
      return cell;
    });
  }
}

void add_local_event_column(OperationsBuilder& builder, const Profile& profile) {
  const auto job_of = [&](const Operation& each) { return profile.places[each.process].key_offset; };
  const auto differ = [&](const Operation& one, const Operation& other) {
    return job_of(one) != job_of(other);
  };
  if (profile.places.size() == 1 ||
      std::ranges::adjacent_find(profile.operations, differ) == profile.operations.end())
    return;
  builder.add("local_event", Column::ID, [&profile](Index row) {
    const Operation& operation = profile.operations[row];
    return operation.event != 0 ? profile.id_of(operation.event, operation) : Column::Cell();
  });
}

}  // namespace

DataTable operations_table(const Graph& graph, Window window) {
  const Profile& profile = graph.profile();
  std::vector<Index> rows;
  for (Index row = 0; row < profile.operations.size(); ++row) {
    if (has_row(profile, row, window)) rows.push_back(row);
  }
  OperationsBuilder builder(graph, std::move(rows));
  add_identity_columns(builder, profile);
  add_cause_columns(builder, graph);
  add_time_columns(builder, profile);
  add_outcome_columns(builder, graph);
  add_counter_columns(builder, profile);
  add_launch_columns(builder, profile);
  add_tag_columns(builder, profile);
  add_local_event_column(builder, profile);
  return std::move(builder.table);
}

}  // namespace debrief::analysis
