#!/usr/bin/env bash
# usage: asio_test.sh PROGRAM DEBRIEF CALLABLE_GRAPHS
program=$(realpath "$1")
debrief=$(realpath "$2")
graphs=$(realpath "$3")
# shellcheck source=tests/programs/callable_graphs.sh
source "$(dirname "$0")/callable_graphs.sh"

the_asio_example_hears_from_every_handler() {
  for threads in 1 2 8; do
    "$program" --below 1000000 --piece 3000 --threads "$threads" >report
    expect report '^78498 primes below 1000000; 334 handlers reported 78498$'
    expect report '^queued( +[0-9.]+ [num]?s){2}$'
    expect report '^ran( +[0-9.]+ [num]?s){2}$'
  done
}

the_asio_example_has_a_critical_path() {
  record -- "$program" --below 1000000
  figure_is '[] count=100' "report['warnings'], listed('kinds', 'count')"
  figure_is True "kind('count')['max_ns'] <= path['span_ns'] <= report['elapsed_ns']"
}

a_sleep_just_before_a_launch_is_no_unexplained_time() {
  record -- "$graphs" asio 2 dozing
  figure_is '[] 0 True' "report['warnings'], path['unknown_ns'], path['length_ns'] >= 140e6"
}

run_case the_asio_example_hears_from_every_handler
run_case the_asio_example_has_a_critical_path
for threads in 1 4; do run_case a_parallel_graph_has_its_true_work_and_span asio $threads random; done
run_case a_parallel_graph_has_its_true_work_and_span asio 1 handlers
run_case a_sleep_just_before_a_launch_is_no_unexplained_time
run_case what_follows_a_wait_depends_on_what_was_awaited asio
run_case an_incomplete_graph_has_no_span asio 2 one-is-silent
run_case an_incomplete_graph_has_no_span asio 1 thread-hides-wait 'a thread that wraps callables also ran one'
run_case an_incomplete_graph_has_no_span asio 1 timer 'a ProfiledExecutor was given a handler inside'
run_case an_incomplete_graph_has_no_span asio 2 timer-on-pool 'a thread that wraps callables also ran one'
run_case an_incomplete_graph_has_no_span asio 2 from-callback 'a callable was wrapped .* in a callback'
run_case an_incomplete_graph_has_no_span asio 2 disabled-group 'a callable was left out'
