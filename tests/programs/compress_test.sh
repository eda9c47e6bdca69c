#!/usr/bin/env bash
# usage: compress_test.sh PROGRAM
program=$(realpath "$1")
# shellcheck source=tests/programs/cases.sh
source "$(dirname "$0")/cases.sh"

compress_counts_every_byte_and_task() {
  mkdir -p "tree/a folder"
  head -c 3000000 /dev/zero >tree/large # 23 blocks
  printf 'hello' >"tree/a folder/small"
  : >tree/empty
  ln -s .. "tree/a folder/loop"
  mkfifo tree/pipe
  for cpus in 1 2 8; do
    "$program" tree --debrief-cpus "$cpus" >report
    expect report '^3000005 bytes compressed to [0-9]{2,3} and verified'
    expect report '^list +2 +0 +0 '
    expect report '^file +3 +0 +0 '
    expect report '^verify +24 +0 +0( +[0-9.]+ [num]?s){6}$'
    expect report "^cpu $((cpus - 1)) +[0-9.]+ [num]?s +[0-9.]+%$"
    expect report '^ledger: 80 requested = 80 delivered \+ 0 suppressed \+ 0 dropped \+ 0 lost$'
  done
}

compress_reports_an_unreadable_file_and_goes_on() {
  mkdir mixed
  printf 'fine' >mixed/good
  ln -s nowhere mixed/$'broken\nlink' # Unlike a file without permissions, root cannot read this either.
  "$program" mixed >report 2>errors
  expect report '^4 bytes compressed'
  expect report '^open +2 +1 +0 '
  expect report '^file +2 +0 +1 '
  expect report '^  open: .*No such file or directory.*broken\\nlink'
  test ! -s errors
}

compress_names_bad_arguments() {
  if "$program" missing 2>errors; then return 1; fi
  expect errors 'does not exist: missing'
  if "$program" . --debrief-cpus=lots 2>errors; then return 1; fi
  expect errors '--debrief-cpus is "lots"'
}

run_case compress_counts_every_byte_and_task
run_case compress_reports_an_unreadable_file_and_goes_on
run_case compress_names_bad_arguments
