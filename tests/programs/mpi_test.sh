#!/usr/bin/env bash
# usage: mpi_test.sh MPI_ENDINGS LAUNCHER...
job=(timeout 120 "${@:2}" -n 2 "$(realpath "$1")")
# shellcheck source=tests/programs/cases.sh
source "$(dirname "$0")/cases.sh"

a_global_runtime_finalizes_mpi_at_exit() { exits_with 0 "${job[@]}" global; }

a_rank_that_leaves_and_then_finalizes_ends_the_job() {
  exits_with 1 "${job[@]}" leaving
  expect errors 'rank 1 gives up'
}

run_case a_global_runtime_finalizes_mpi_at_exit
run_case a_rank_that_leaves_and_then_finalizes_ends_the_job
