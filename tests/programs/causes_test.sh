#!/usr/bin/env bash
# The reports and predictions of real runs. usage: causes_test.sh DEBRIEF CAUSES GUIDE
# GUIDE is the program of docs/slow.md, built from that text. A busy machine only makes times longer, so each check
# holds however long a sleep takes.
debrief=$(realpath "$1")
causes=$(realpath "$2")
guide=$(realpath "$3")
# shellcheck source=tests/programs/figures.sh
source "$(dirname "$0")/figures.sh"

predicted() { "$debrief" predict run.debrief --json "$@" | sed -n 's/.*"predicted_ns": \([0-9]*\).*/\1/p'; }

a_merge_keeps_inputs_that_had_finished() {
  record -- "$causes" late-merge
  figure_is True "path['span_ns'] >= kind('input')['max_ns'] + kind('after')['max_ns']"
  "$debrief" export run.debrief -f csv --table dependencies
  expect run.dependencies.csv '^before,after,'
  (($(wc -l <run.dependencies.csv) == 3))
}

a_thread_that_waits_on_a_latch_does_no_serial_work() {
  record -- "$causes" latched
  figure_is True "path['speedup_bound'] > 2"
  figure_is True "kind('tile')['off_cpu_ns'] > kind('tile')['running_ns'] / 2"
  figure_is off_cpu "report['findings'][0]['id']"
  (($(predicted --cpus 8) < $(predicted)))
  (($(predicted --faster tile=2x) < $(predicted --faster 'tile = 0.5')))
  exits_with 1 "$debrief" predict run.debrief --faster tyle=2
  expect errors 'named tyle'
  exits_with 2 "$debrief" predict run.debrief --faster tile=0
  exits_with 2 "$debrief" predict run.debrief --cpus 0
}

sources_and_tags_are_in_every_output() {
  record -- "$causes" latched
  figure_is True "'causes.cc:' in kind('tile')['source']"
  exits_with 0 "$debrief" report run.debrief --by i
  expect output '^tile, i = 7 +3 .* causes\.cc:[0-9]+$'
  exits_with 1 "$debrief" report run.debrief --by j
  expect errors 'the recording has size, i, note'
  exits_with 0 "$debrief" export run.debrief -f csv -o -
  expect output ',source,off_cpu_ns,size,"tag i","tag note"'
  expect output "causes\\.cc:[0-9]+\",[0-9]+,700,7,\"'=a,\"\"b\"\"\""
  exits_with 0 "$debrief" export run.debrief -f chrome -o -
  expect output '"size":700\.0,"source":"[^"]*causes\.cc:[0-9]+","tag i":7'
  exits_with 0 "$debrief" dump run.debrief
  expect output '"OperationTags":\{"size":700\.0,"tags":\[\{"name":"i","value":7\}'
}

set_up_before_the_first_launch_counts() {
  record -- "$causes" set-up
  figure_is 'serial_section True' "report['findings'][0]['id'], report['findings'][0]['cost_ns'] >= 3e8"
  figure_is True "report['lifetime_ns'] >= report['elapsed_ns'] + 3e8"
  exits_with 0 "$debrief" export run.debrief -f csv --table regions -o -
  expect output '^"inside",.*,"tile","inside",[0-9]+,[0-9]+'
  exits_with 0 "$debrief" dump run.debrief
  expect output '"RegionEvent":\{"kind":"SPAN","name":"inside"'
}

the_path_goes_through_callbacks() {
  record -- "$causes" relay
  figure_is 'first,after task,after phase,waited for,after phase,last' "','.join(step['name'] for step in path['steps'] if step['name'])"
  figure_is '0 callback True' "path['unknown_ns'], kind('after task')['type'], kind('after phase')['blocked_ns'] >= 2e7"
  figure_is True "sum(row['callbacks_ns'] for row in report['processors']) >= 2e7"
  figure_is 4 "report['operations']"
  exits_with 0 "$debrief" export run.debrief -f csv -o -
  expect output "^\"last\",.*,$(grep '^"first"' output | cut -d, -f4),callback,"
}

# kill_once_listed PATTERN... -- ARGUMENT...: records the program until its live report has matched each pattern.
kill_once_listed() {
  local patterns=() pattern process
  while [[ $1 != -- ]]; do
    patterns+=("$1")
    shift
  done
  rm -f ./*.debrief id
  mkfifo id
  "$debrief" run -- "$causes" "${@:2}" >id 2>launcher &
  local launcher=$!
  read -r process <id
  for pattern in "${patterns[@]}"; do
    until "$debrief" report run.debrief 2>/dev/null | grep -q "$pattern"; do kill -0 "$process"; done
  done
  kill -KILL "$process"
  wait "$launcher" || true
}

a_killed_run_names_a_transfer_that_hung() {
  kill_once_listed '^fold (transfer)  *running' -- hang-in-transfer
  figure_is 'fold=transfer' "listed('unfinished', 'type')"
  figure_is 'unfinished fold' "report['findings'][0]['id'], report['findings'][0]['kind']"
}

a_deadlock_that_was_ended_is_blamed_on_the_wait() {
  record -- "$causes" deadlock
  figure_is 'unfinished worker 0' "report['findings'][0]['id'], report['findings'][0]['kind'], len(report['unfinished'])"
}

without_channels_a_transfer_keeps_a_processor_busy() {
  record -- "$causes" transfer --debrief-channels 0
  figure_is True "report['processors'][0]['busy_ns'] == kind('fold')['running_ns'] >= 2e7"
  record -- "$causes" transfer
  figure_is 0 "report['processors'][0]['busy_ns']"
}

a_killed_run_names_what_hung() {
  kill_once_listed '^waiter  *blocked' '^stuck  *running' -- hang --debrief-cpus 2
  figure_is 'stuck=running waiter=blocked' "listed('unfinished', 'state')"
  figure_is 'unfinished stuck i = 11' "report['findings'][0]['id'], report['findings'][0]['kind'], report['unfinished'][0]['tags']"
  figure_is True "report['processors'][0]['busy_ns'] >= 5e8"
}

programs_in_turn_are_not_charged_for_each_others_processors() {
  # shellcheck disable=SC2016 # The inner shell expands it.
  record -- sh -c '"$0" latched && "$0" latched' "$causes"
  figure_is 'off_cpu False' "report['findings'][0]['id'], any(each['id'] == 'dependency_chain' for each in report['findings'])"
}

a_sample_gets_no_prediction() {
  record --sample 2 -- "$causes" latched
  exits_with 1 "$debrief" predict run.debrief --cpus 4
  expect errors 'only a sample'
}

# Which cause leads depends on what else the machine is running.
the_guides_report_names_its_slow_block() {
  record -- "$guide"
  exits_with 0 "$debrief" report run.debrief --by block
  expect output '^[1-5]\. [a-z_]+: rows, block = 7, '
  (($(predicted --by block --faster 'rows, block = 7=8') < $(predicted)))
  record -- "$guide" split
  figure_is True "kind('rows')['count'] > 8"
}

run_case a_merge_keeps_inputs_that_had_finished
run_case a_thread_that_waits_on_a_latch_does_no_serial_work
run_case sources_and_tags_are_in_every_output
run_case set_up_before_the_first_launch_counts
run_case the_path_goes_through_callbacks
run_case a_killed_run_names_what_hung
run_case a_killed_run_names_a_transfer_that_hung
run_case a_deadlock_that_was_ended_is_blamed_on_the_wait
run_case without_channels_a_transfer_keeps_a_processor_busy
run_case programs_in_turn_are_not_charged_for_each_others_processors
run_case a_sample_gets_no_prediction
run_case the_guides_report_names_its_slow_block
