#!/usr/bin/env bash
# usage: adapt_test.sh PROGRAM
program=$(realpath "$1")
# shellcheck source=tests/programs/cases.sh
source "$(dirname "$0")/cases.sh"

# Insertion sort takes a hundred times as long as radix sort on the longest rows, which no busy machine hides.
the_adapt_example_chooses_by_size_and_compares_itself() {
  exits_with 0 "$program" --tables 1500
  awk '$1 == 8192 { is_right = $4 > $2 + $3 } END { exit !is_right }' output
  tail -1 output >last
  expect last "^the model's choices took [0-9]+ ms: [0-9.]+ times the oracle's .* best fixed variant"
  exits_with 2 "$program" --tables 0
}

run_case the_adapt_example_chooses_by_size_and_compares_itself
