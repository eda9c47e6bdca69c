# The cases on callable_graphs.cc, which the tests of Asio and oneTBB share. They set `debrief` and `graphs` first.
# shellcheck shell=bash disable=SC2154
# shellcheck source=tests/programs/figures.sh
source "$(dirname "$0")/figures.sh"

predicted_for() { "$debrief" predict run.debrief --cpus "$1" --json | grep -oP '"predicted_ns": \K[0-9]+'; }

# has_true_figures EXECUTOR THREADS GRAPH: the report agrees with the times that the program took itself. Those lie
# inside Debrief's, so the span may be longer by what the work is, and by the main thread's own time.
has_true_figures() {
  local work span planned_work planned_span not_waiting
  record -- "$graphs" "$@"
  read -r work span planned_work planned_span not_waiting <output
  figure_is '[] 0 0' "report['warnings'], path['unknown_dependencies'], path['unknown_ns']"
  figure_is True "$work <= path['work_ns'] <= 1.5 * $work + 100e6"
  local outside="sum(row['running_ns'] for row in path['span_kinds'] if row['name'] == '(outside tasks)')"
  figure_is True "$span <= path['span_ns'] <= $span + path['work_ns'] - $work + $outside"
  figure_is True "$outside <= $not_waiting"
  figure_is False "any(each['id'] == 'pinned' for each in report['findings'])"
  "$debrief" predict run.debrief >output
  (($(grep -c 'since the recording does not say' output) == 0))
  (($(predicted_for 1) >= planned_work * 9 / 10))
  (($(predicted_for 64) >= planned_span * 9 / 10))
}

a_parallel_graph_has_its_true_work_and_span() {
  has_true_figures "$@"
  (($(predicted_for 64) < $(predicted_for 1) * 3 / 4))
}

what_follows_a_wait_depends_on_what_was_awaited() {
  has_true_figures "$1" 3 phases
  figure_is 'first second third last' "*[step['name'] for step in path['steps'] if step['name']]"
}

# an_incomplete_graph_has_no_span EXECUTOR THREADS GRAPH [CAUSE]
an_incomplete_graph_has_no_span() {
  record -- "$graphs" "${@:1:3}"
  (($# == 3)) || expect errors "no critical path, because $4"
  figure_is 'None True' "path, any('dependencies' in each for each in report['warnings'])"
  exits_with 1 "$debrief" predict run.debrief
  expect errors 'dependencies'
}
