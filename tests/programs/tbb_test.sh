#!/usr/bin/env bash
# usage: tbb_test.sh PROGRAM DEBRIEF CALLABLE_GRAPHS
program=$(realpath "$1")
debrief=$(realpath "$2")
graphs=$(realpath "$3")
# shellcheck source=tests/programs/callable_graphs.sh
source "$(dirname "$0")/callable_graphs.sh"

the_tbb_example_hears_from_every_task() {
  "$program" --below 1000000 --budget 1000000 >report
  expect report '^78498 primes found below 1000000'
  expect report '^100 tasks = 100 ran \+ 0 cancelled$'
}

the_tbb_example_hears_of_the_tasks_that_it_cancels() {
  "$program" --below 100000000 --budget 0 >report
  expect report '^10000 tasks = [1-9][0-9]* ran \+ [1-9][0-9]* cancelled$'
  read -r launched _ _ ran _ _ cancelled _ < <(grep ' tasks = ' report)
  ((ran + cancelled == launched))
}

the_tbb_example_has_a_critical_path() {
  record -- "$program" --below 1000000 --budget 1000000
  figure_is '[] count=100' "report['warnings'], listed('kinds', 'count')"
  figure_is True "kind('count')['max_ns'] <= path['span_ns'] <= report['elapsed_ns']"
}

run_case the_tbb_example_hears_from_every_task
run_case the_tbb_example_hears_of_the_tasks_that_it_cancels
run_case the_tbb_example_has_a_critical_path
for threads in 1 4; do
  run_case a_parallel_graph_has_its_true_work_and_span tbb $threads random
  run_case a_parallel_graph_has_its_true_work_and_span tbb $threads recursive
done
run_case what_follows_a_wait_depends_on_what_was_awaited tbb
run_case an_incomplete_graph_has_no_span tbb 2 callable-hides-wait 'a callable ran inside another'
