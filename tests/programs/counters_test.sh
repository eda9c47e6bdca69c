#!/usr/bin/env bash
# usage: counters_test.sh PROGRAM
program=$(realpath "$1")
# shellcheck source=tests/programs/cases.sh
source "$(dirname "$0")/cases.sh"

the_counters_example_gives_a_count_or_a_reason_for_each_event() {
  "$program" --size 1 --events 'perf::PAGE-FAULTS; NO_SUCH_THING' >report
  expect report '^the walks took 262144 and 262144 steps$'
  expect report '^first touch ran for .*, with 2 events$'
  expect report '^  "perf::PAGE-FAULTS": ([0-9]+|not counted \(.{20,}\))$'
  expect report '^  "NO_SUCH_THING": not counted \(.{20,}\)$'
  expect report '^shuffling, outside any task: perf::TASK-CLOCK '
}

run_case the_counters_example_gives_a_count_or_a_reason_for_each_event
