#!/usr/bin/env bash
# Recording programs that are not built on the runtime. usage: host_test.sh DEBRIEF SCHEDULER UNHOSTED
# SCHEDULER is the host that docs/embedding.md shows, built from that text.
debrief=$(realpath "$1")
scheduler=$(realpath "$2")
unhosted=$(realpath "$3")
# shellcheck source=tests/programs/figures.sh
source "$(dirname "$0")/figures.sh"

# holds OPERATIONS REGIONS [FILE]: the recording is whole, of one process, and has just these, as NAME=COUNT.
holds() {
  figure_is 'True 1' "report['complete'], len({row['name'] for row in report['processes']})" "${3:-}"
  figure_is '[]' "[each for each in report['warnings'] if 'dependencies' not in each]" "${3:-}"
  figure_is "$1" "listed('kinds', 'count')" "${3:-}"
  figure_is "$2" "listed('regions', 'calls')" "${3:-}"
}

the_manuals_scheduler_gets_lanes_dependencies_and_a_critical_path() {
  exits_with 0 "$scheduler"
  expect output '^sum 1000000$'
  [[ -z $(find . -name '*debrief*') ]]
  record -- "$scheduler"
  expect output '^sum 1000000$'
  holds 'load=1 part=4 total=1' ''
  figure_is 'worker 0,worker 1,worker 2' "','.join(sorted(row['name'] for row in report['processors']))"
  figure_is 6 "sum(row['operations'] for row in report['processors'])"
  figure_is 'load part total' "*[step['name'] for step in path['steps']]"
  local in_tasks="sum(row['running_ns'] for row in path['span_kinds'] if row['name'] != '(outside tasks)')"
  figure_is '0 True' "path['unknown_dependencies'], 0 < $in_tasks < path['work_ns']"
  figure_is True "path['span_ns'] >= kind('load')['total_ns'] + kind('part')['max_ns'] + kind('total')['total_ns']"
  "$debrief" report run.debrief >output
  expect output '^Critical path'
  expect output 'worker 2'
}

a_program_with_only_regions_is_recorded() {
  record -- "$unhosted" regions
  holds '' 'elsewhere=5 inner=10 outer=1'
  record -- "$unhosted" exit
  figure_is 'True exiting=1' "report['complete'], listed('regions', 'calls')"
  record --counters perf::PAGE-FAULTS -- "$unhosted" regions
  figure_is True "all('perf::PAGE-FAULTS' in row['counters'] for row in report['regions'])"
}

a_program_with_only_callables_is_recorded_and_hears_the_same() {
  exits_with 0 "$unhosted" callables
  expect output '^20 responses, 0 with a processor$'
  record -- "$unhosted" callables
  expect output '^20 responses, 0 with a processor$'
  holds 'asked=20 unasked=20' ''
  figure_is 'thread 0=20 thread 1=20' "listed('processors', 'operations')"
  figure_is 'None 1' "path, len(report['warnings'])"
  record --sample 4 -- "$unhosted" callables
  figure_is 10 "report['accounts']['recorded']"
}

an_unfinished_callable_with_unknown_dependencies_leaves_no_span() {
  record -- "$unhosted" exit-in-callable
  figure_is 'silent None' "report['unfinished'][0]['name'], path"
}

regions_around_a_runtime_are_recorded_once() {
  record -- "$unhosted" around
  holds 'task=7' 'after=2 around=1 before=3 bystander=1 during=7'
  figure_is True "path['span_ns'] > 0"
  rm run.debrief
  DEBRIEF_RECORD=run.debrief "$unhosted" around around
  holds 'task=14' 'after=4 around=2 before=6 bystander=2 during=14'
}

a_callable_inside_a_task_is_not_counted_twice() {
  record -- "$unhosted" callable-in-task
  holds 'callable=1 task=1' 'outside=1'
  figure_is 'cpu 0=2' "listed('processors', 'operations')"
  figure_is True "kind('task')['running_ns'] <= report['elapsed_ns'] - kind('callable')['running_ns']"
  figure_is True "report['processors'][0]['busy_ns'] <= report['elapsed_ns']"
}

a_flag_overrides_the_variable() {
  rm -f ./*.debrief
  DEBRIEF_RECORD=run.debrief "$unhosted" callable-in-task regions --debrief-record=off
  DEBRIEF_RECORD=run.debrief "$unhosted" callable-in-task regions --debrief-record=flag.debrief
  [[ ! -e run.debrief ]]
  holds 'task=1' 'outside=1' flag.debrief
}

a_recorder_of_the_programs_own_takes_nothing_away() {
  record -- "$unhosted" own-file
  holds 'own=1' 'in own=1'
  holds 'own=1' 'in own=1' own.debrief
  rm ./*.debrief
  DEBRIEF_RECORD=run.debrief "$unhosted" same-file regions same-file
  holds 'own=2' 'elsewhere=5 in own=2 inner=10 outer=1'
  [[ ! -e run.2.debrief ]]
}

a_forked_child_repeats_nothing() {
  record -- "$unhosted" regions fork
  holds '' 'elsewhere=5 forking=1 inner=10 outer=1'
}

regions_survive_sigkill() {
  rm -f ./*.debrief
  mkfifo id
  "$debrief" run -- "$unhosted" regions idle >id 2>launcher &
  local launcher=$! process status=0
  read -r process <id
  until "$debrief" report run.debrief 2>/dev/null | grep -q '^ *elsewhere'; do kill -0 "$process"; done
  kill -KILL "$process"
  wait "$launcher" || status=$?
  ((status == 137))
  expect launcher 'incomplete'
}

a_bad_setting_is_reported_and_the_program_goes_on() {
  echo precious >notes
  exits_with 0 env DEBRIEF_RECORD=notes "$unhosted" regions callables
  expect errors 'holds something other than a recording'
  (($(wc -l <errors) == 1))
  expect notes '^precious$'
  exits_with 0 env DEBRIEF_RECORD=on "$unhosted" regions callables
  expect errors 'DEBRIEF_RECORD must be a path'
  expect output '^20 responses'
}

run_case the_manuals_scheduler_gets_lanes_dependencies_and_a_critical_path
run_case a_program_with_only_regions_is_recorded
run_case a_program_with_only_callables_is_recorded_and_hears_the_same
run_case an_unfinished_callable_with_unknown_dependencies_leaves_no_span
run_case regions_around_a_runtime_are_recorded_once
run_case a_callable_inside_a_task_is_not_counted_twice
run_case a_flag_overrides_the_variable
run_case a_recorder_of_the_programs_own_takes_nothing_away
run_case a_forked_child_repeats_nothing
run_case regions_survive_sigkill
run_case a_bad_setting_is_reported_and_the_program_goes_on
