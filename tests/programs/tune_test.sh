#!/usr/bin/env bash
# usage: tune_test.sh PROGRAM
program=$(realpath "$1")
# shellcheck source=tests/programs/cases.sh
source "$(dirname "$0")/cases.sh"

the_tune_example_searches_both_ways_and_goes_on_from_its_history() {
  exits_with 0 "$program" --size 4096 --history phases.json
  expect output '^local search: grain [0-9]+ after ([0-9]|1[012]) phases$'
  expect output '^exhaustive search: grain [0-9]+ after 4[0-8] phases$'
  exits_with 0 "$program" --size 4096 --history phases.json
  (($(grep -c '^ *4 ' output) == 1))
  exits_with 2 "$program" --profile io+feild
  expect errors '"feild" is not a profile group; choose from .* field,'
}

run_case the_tune_example_searches_both_ways_and_goes_on_from_its_history
