#!/usr/bin/env bash
# OpenMP programs from one compiler, on its runtime. usage: openmp_test.sh DEBRIEF SUBJECT MARKED REQUESTS
# The environment gives SANITIZERS, which is Meson's b_sanitize, and MPIRUN if there is one.
debrief=$(realpath "$1")
subject=$(realpath "$2")
marked=$(realpath "$3")
requests=$(realpath "$4")
sources=$(realpath "$(dirname "$0")")
# shellcheck source=tests/openmp/checks.sh
source "$(dirname "$0")/checks.sh"

every_depend_edge_is_recorded() {
  OMP_NUM_THREADS=$1 gives_the_same "$subject" edges
  "$debrief" export run.debrief -f csv
  "$debrief" export run.debrief -f csv --table dependencies
  python3 - >edges <<'END'
import csv
names = {row['event']: row['name'].split() for row in csv.DictReader(open('run.csv'))}
edges = {names[row['before']][2] + '>' + names[row['after']][2]
         for row in csv.DictReader(open('run.dependencies.csv')) if names[row['before']][0] == names[row['after']][0] == 'task'}
print('\n'.join(sorted(edges)))
END
  diff - edges <<'END'
change_left>read_both
change_right>read_both
read_both>take_turn
read_left>change_left
read_left_too>change_left
read_left_too>read_both
take_turn>read_total
write_both>change_right
write_both>read_left
write_both>read_left_too
END
}

kinds_have_their_function_file_and_line() {
  record -- "$subject" edges
  local line
  line=$(grep -n '^TASK(read_both' "$sources/graphs.cc" | cut -d : -f 1)
  figure_is "$sources/graphs.cc:$line" "kind('task in read_both (graphs.cc:$line)')['source']"
  figure_is 2 "count('parallel in edges (graphs.cc:') >= 2 and len(report['processors'])"
}

# The program prints the work and the span that its own clock gave. It does not time the making of tasks, in which
# a thread can be preempted too.
work_and_span_are_within_a_tenth() {
  OMP_NUM_THREADS=$2 record -- "$subject" "$1"
  local work span preempted
  read -r work span <output
  preempted=$("$debrief" dump run.debrief | awk -F '"preempted": ?' '{ sum += $2 } END { printf "%.0f", sum }')
  figure_is 'True True 0 []' \
    "*(0.9 * own < path[name] < 1.1 * own + $preempted for name, own in [('work_ns', $work), ('span_ns', $span)]), path['unknown_dependencies'], report['warnings']" ||
    figure_is "$work $span" "path['work_ns'], path['span_ns']"
}

a_task_graph_is_predicted_for_more_threads() {
  record -- "$subject" wavefront
  local work span
  read -r work span <output
  "$debrief" predict run.debrief --json --cpus 8 >wide
  "$debrief" predict run.debrief --json --cpus 1 >narrow
  figure_is 'True True' \
    "*(abs(json.load(open(file))['predicted_ns'] / time - 1) < 0.1 for file, time in [('wide', $span), ('narrow', $work)])"
}

loops_are_not_predicted_for_more_threads() {
  record -- "$subject" uneven
  figure_is 'None True' "path['speedup_bound'], path['depends_on_threads']"
  exits_with 1 "$debrief" predict run.debrief --cpus 4
  expect errors 'divides its work among as many threads as it has'
  exits_with 0 "$debrief" predict run.debrief --cpus 1
  exits_with 0 "$debrief" report run.debrief --html run.html
  exits_with 0 "$debrief" report run.debrief
  expect output '^Work: .* Span'
}

every_construct_keeps_its_result() {
  gives_the_same "$subject" constructs
  expect output '^12240 1717 149750 256 12345678 3 6 7 8 9 10 15 $'
  figure_is '10 7 255 0 []' \
    "count('task in private_copies'), count('taskloop in loops_of_tasks'), count('task in untied_tasks'), path['unknown_dependencies'], report['warnings']"
}

waits_for_dependences_can_be_nested() {
  gives_the_same "$subject" dependent-waits
  figure_is '[24, 24, 24, 24] 0 True' \
    "[row['count'] for row in report['kinds'] if row['name'].startswith('task')], path['unknown_dependencies'], report['complete']"
}

a_long_taskloop_has_all_its_tasks() {
  gives_the_same "$subject" long-taskloop
  figure_is '1000 0' "count('taskloop in long_taskloop'), path['unknown_dependencies']"
}

a_task_is_waited_for_once() {
  gives_the_same "$subject" readers
  "$debrief" export run.debrief -f csv --table dependencies
  (($(wc -l <run.dependencies.csv) < 3100)) # Each task leads to its wait, and through the barrier to both threads.
  (($(stat --format=%s run.debrief) < 300000))
}

teams_on_the_host_are_recorded_or_named() {
  gives_the_same "$subject" league
  figure_is 'True True' "count('parallel in league') >= 2 or 'teams construct' in report['warnings'][0], report['complete']"
}

a_program_that_closes_all_descriptors_keeps_its_files() {
  gives_the_same "$subject" closes
  [[ -z $(cat own.*) ]]
  figure_is '4 True' "count('parallel in closes_descriptors'), report['complete']"
}

a_flood_of_tasks_is_recorded_whole() {
  OMP_NUM_THREADS=$1 gives_the_same "$subject" flood
  expect errors 'recorded 320,[0-9]+ responses'
  [[ $SANITIZERS == none ]] || return 0 # A sanitizer's report on so many would take minutes.
  figure_is '320001 0 True' "count('task in flood'), path['unknown_dependencies'], report['complete']"
  figure_is True "'over 262144 addresses' in report['warnings'][0]"
}

cancelled_tasks_are_listed() {
  OMP_CANCELLATION=true gives_the_same "$subject" cancelled
  figure_is '[20] True' "[row['count'] for row in report['failures']], report['complete']"
}

what_is_not_seen_passes_through_and_is_named() {
  gives_the_same "$subject" unseen
  expect output '^4950 50$'
  figure_is True "any('depend(sink)' in warning for warning in report['warnings'])"
  ! grep -qa GOMP_target "$subject" || figure_is True "any('target regions' in warning for warning in report['warnings'])"
}

exit_in_a_task_keeps_the_code_and_the_recording() {
  exits_with 7 "$debrief" run -- "$subject" exit
  figure_is 'True True' "count('parallel in count_threads') == 2, any('task in quitter' in row['name'] for row in report['unfinished'])"
}

forked_children_and_further_threads_are_recorded() {
  gives_the_same "$subject" forks
  figure_is '1 2 True' "count('parallel in forks'), count('parallel in count_threads'), report['complete']"
  gives_the_same "$subject" threads
  figure_is '6 0' "count('parallel in count_threads'), path['unknown_dependencies']"
}

a_script_around_the_program_changes_nothing() {
  # shellcheck disable=SC2016 # The inner shell expands it.
  record -- sh -c 'cd / && ls >/dev/null && "$0" edges && exec "$0" edges' "$subject"
  figure_is 2 "count('task in read_both')"
  exits_with 1 "$debrief" run -o none.debrief -- "$subject" nothing
  expect output '^no OpenMP$'
  expect errors 'nothing was recorded.*no shared OpenMP runtime'
}

# A busy machine adds findings about the lack of cores and a slow start, which are true and not the program's doing.
the_planted_cause_leads() {
  record -- "$subject" "$1"
  local of_machine="'for a core' in row['text'] or 'before the first launch' in row['text']"
  figure_is "$2 True" "*next((row['id'], '$3' in row['text']) for row in report['findings'] if not ($of_machine))"
}

the_counters_say_where_a_lock_was_awaited() {
  record -- "$subject" critical
  exits_with 0 "$debrief" report run.debrief
  expect output 'seconds waiting for the lock in contended_critical \(faults\.cc:[0-9]+\)'
}

regions_counters_and_sampling_work_inside() {
  record --counters perf::TASK-CLOCK -- "$marked"
  figure_is '[]' "report['warnings']"
  figure_is 'across barriers=2 launch=1 solve=1 tile=100' "' '.join(f'{name}={calls}' for name, calls in sorted(region_calls().items()))"
  figure_is True "next(row for row in report['regions'] if row['name'] == 'solve')['inclusive_ns'] >= 1e8"
  exits_with 0 "$debrief" dump run.debrief
  (($(grep -c '"OperationIdentity":{"name":"task in solve.*perf::TASK-CLOCK' output) == 100))
  record --sample 10 -- "$marked"
  figure_is 'True 100 2' "5 <= count('task in solve') <= 11, region_calls()['tile'], region_calls()['across barriers']"
}

a_region_inside_a_wrapped_callable_is_part_of_it() {
  record -- "$marked" wrapped
  figure_is 'callable=1' "listed('kinds', 'count')"
  figure_is True "any('part of that operation' in warning for warning in report['warnings'])"
}

ranks_get_lanes_of_their_own() {
  local launcher
  read -ra launcher <<<"$MPIRUN"
  record -- "${launcher[@]}" --bind-to none -n 2 "$subject" uneven
  figure_is "['rank 0 omp 0', 'rank 0 omp 1', 'rank 1 omp 0', 'rank 1 omp 1']" \
    "sorted(row['name'][row['name'].index('rank'):] for row in report['processors'])"
  figure_is 'None True' "path and path['span_ns'], any('between the ranks' in warning for warning in report['warnings'])"
  figure_is True "any(row['id'] == 'imbalance' for row in report['findings'])"
}

requests_are_answered() {
  OMP_CANCELLATION=true exits_with 0 "$requests" "$1"
  [[ ! -e run.debrief ]] || rm run.debrief
  OMP_CANCELLATION=true record -- "$requests" "$1"
  figure_is True "report['complete']"
}

for threads in 1 2; do
  run_case every_depend_edge_is_recorded $threads
  run_case a_flood_of_tasks_is_recorded_whole $threads
done
run_case kinds_have_their_function_file_and_line
for graph in 'tree 1' 'tree 4' 'wavefront 1' 'wavefront 3' 'waits 2' 'undeferred 2' 'detached 2' 'nested 2'; do
  # shellcheck disable=SC2086 # It is two words.
  run_case work_and_span_are_within_a_tenth $graph
done
run_case a_task_graph_is_predicted_for_more_threads
run_case loops_are_not_predicted_for_more_threads
run_case every_construct_keeps_its_result
run_case waits_for_dependences_can_be_nested
run_case a_long_taskloop_has_all_its_tasks
run_case a_task_is_waited_for_once
run_case teams_on_the_host_are_recorded_or_named
run_case a_program_that_closes_all_descriptors_keeps_its_files
run_case cancelled_tasks_are_listed
run_case what_is_not_seen_passes_through_and_is_named
run_case exit_in_a_task_keeps_the_code_and_the_recording
run_case forked_children_and_further_threads_are_recorded
run_case a_script_around_the_program_changes_nothing
run_case the_planted_cause_leads uneven imbalance 'in uneven_loop'
run_case the_planted_cause_leads serial serial_section 'between launches'
run_case the_planted_cause_leads single serial_section 'in single_thread_in_region'
if [[ $SANITIZERS == none ]]; then
  run_case the_planted_cause_leads tiny fine_grain 'in tiny_tasks'
else
  skip_case the_planted_cause_leads_for_tiny_tasks 'a sanitizer makes no task tiny'
fi
run_case the_planted_cause_leads critical off_cpu 'waited for locks'
run_case the_planted_cause_leads lock off_cpu 'waited for locks'
run_case the_counters_say_where_a_lock_was_awaited
run_case regions_counters_and_sampling_work_inside
run_case a_region_inside_a_wrapped_callable_is_part_of_it
[[ -z ${MPIRUN:-} ]] || run_case ranks_get_lanes_of_their_own
for name in scopes measurements standing settled; do run_case requests_are_answered $name; done
