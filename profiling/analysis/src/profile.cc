#include <debrief/analysis/profile.h>

#include "helpers.h"

namespace debrief::analysis {

namespace {

template <class Rows>
Duration total_length(const Rows& rows) {
  Timestamp sum = 0;
  for (const auto& row : rows) sum += row.to - row.from;
  return Duration(sum);
}

/// Null if the table, which is in order of operation, has no row of that one.
template <class Table, class Row = typename Table::value_type>
const Row* first_row_of(const Table& table, Index operation) {
  const auto row = std::ranges::lower_bound(table, operation, {}, &Row::operation);
  return row != table.end() && row->operation == operation ? &*row : nullptr;
}

}  // namespace

const Program& Profile::program_of(NodeId node) const {
  return *std::prev(std::ranges::upper_bound(programs, node, {}, &Program::first_node));
}

std::string Profile::name_of(NodeId node) const {
  if (programs.size() == 1) return fmt::format("node {}", node);
  const Program& program = program_of(node);
  const auto number = &program - programs.data() + 1;
  return program.nodes > 1 ? fmt::format("job {} node {}", number, node - program.first_node)
                           : fmt::format("process {}", number);
}

std::string Profile::name_of(MemoryId memory) const {
  const std::string name = name_without_node(memory);
  const bool has_nodes = programs.size() > 1 || programs.front().nodes > 1;
  return has_nodes || memory.node() != 0 ? fmt::format("{} {}", name_of(memory.node()), name) : name;
}

EventId Profile::id_of(EventKey event, const Operation& operation) const {
  if (event == unknown_event) return UNKNOWN_EVENT;
  return {event != 0 ? event - places[operation.process].key_offset : 0};
}

RowsOfOperation<Suspension> Profile::suspensions_of(Index operation) const {
  return rows_with(suspensions, operation, &Suspension::operation);
}

RowsOfOperation<DeviceWork> Profile::device_work_of(Index operation) const {
  return rows_with(device_work, operation, &DeviceWork::operation);
}

RowsOfOperation<CounterValue> Profile::counter_values_of(Index operation) const {
  return rows_with(counter_values, operation, &CounterValue::operation);
}

RowsOfOperation<TagValue> Profile::tags_of(Index operation) const {
  return rows_with(tags, operation, &TagValue::operation);
}

std::string tag_text(const ProfilingMeasurements::OperationTags::Value& value) {
  return std::visit([](const auto& each) { return fmt::format("{}", each); }, value);
}

std::string Profile::tags_text(Index operation) const {
  std::string text;
  for (const TagValue& tag : tags_of(operation))
    text += fmt::format("{}{} = {}", text.empty() ? "" : ", ", tag_names[tag.name], tag_text(tag.value));
  return text;
}

const OffCpuTime* Profile::off_cpu_time_of(Index operation) const {
  return first_row_of(off_cpu_times, operation);
}

const Unfinished* Profile::find_unfinished(Index operation) const {
  return first_row_of(unfinished, operation);
}

const CutOperation* Profile::find_cut(Index operation) const {
  if (cut_operations.empty()) return nullptr;
  return first_row_of(cut_operations, operation);
}

const Failure* Profile::failure_of(Index operation) const {
  const FailedOperation* failed = first_row_of(failed_operations, operation);
  return failed != nullptr ? &failures[failed->failure] : nullptr;
}

std::optional<Duration> Profile::blocked_time(Index operation) const {
  if (!operations[operation].is_work()) return std::nullopt;
  return total_length(suspensions_of(operation));
}

std::optional<Duration> Profile::running_time(Index operation) const {
  const std::optional<Duration> blocked = blocked_time(operation);
  if (!blocked) return std::nullopt;
  return operations[operation].duration() - *blocked;
}

std::optional<Duration> Profile::device_time(Index operation) const {
  if (is_on_device(operations[operation])) return operations[operation].duration();
  const RowsOfOperation<DeviceWork> pieces = device_work_of(operation);
  if (pieces.empty()) return std::nullopt;
  return total_length(pieces);
}

}  // namespace debrief::analysis
