#!/usr/bin/env bash
# usage: asio_test.sh PROGRAM
program=$(realpath "$1")
# shellcheck source=tests/programs/cases.sh
source "$(dirname "$0")/cases.sh"

the_asio_example_hears_from_every_handler() {
  for threads in 1 2 8; do
    "$program" --below 1000000 --piece 3000 --threads "$threads" >report
    expect report '^78498 primes below 1000000; 334 handlers reported 78498$'
    expect report '^queued( +[0-9.]+ [num]?s){2}$'
    expect report '^ran( +[0-9.]+ [num]?s){2}$'
  done
}

run_case the_asio_example_hears_from_every_handler
