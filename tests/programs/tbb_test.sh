#!/usr/bin/env bash
# usage: tbb_test.sh PROGRAM
program=$(realpath "$1")
# shellcheck source=tests/programs/cases.sh
source "$(dirname "$0")/cases.sh"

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

run_case the_tbb_example_hears_from_every_task
run_case the_tbb_example_hears_of_the_tasks_that_it_cancels
