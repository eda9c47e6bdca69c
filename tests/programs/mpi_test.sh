#!/usr/bin/env bash
# usage: mpi_test.sh MPI_ENDINGS SCENARIOS LAUNCHER...
launcher=(timeout 120 "${@:3}" -n 2)
job=("${launcher[@]}" "$(realpath "$1")")
scenarios=$(realpath "$2")
# shellcheck source=tests/programs/cases.sh
source "$(dirname "$0")/cases.sh"

a_global_runtime_finalizes_mpi_at_exit() { exits_with 0 "${job[@]}" global; }

a_rank_that_leaves_and_then_finalizes_ends_the_job() {
  exits_with 1 "${job[@]}" leaving
  expect errors 'rank 1 gives up'
}

a_wait_for_a_rank_that_gave_up_is_poisoned() {
  exits_with 0 "${launcher[@]}" "$scenarios" gives-up
  expect output 'is poisoned: a deadlock'
}

the_children_of_a_rank_are_jobs_by_themselves() {
  exits_with 0 "${launcher[@]}" "$scenarios" children
  (($(grep -c 'a job of 1' output) == 2))
}

# shellcheck disable=SC2016 # The inner shell expands it.
a_second_program_of_one_rank_is_told_what_to_set() {
  exits_with 0 "${launcher[@]}" sh -c '"$0" size; "$0" size || DEBRIEF_TRANSPORT=none "$0" size' "$scenarios"
  (($(grep -c 'a job of 2' output) == 2))
  (($(grep -c 'caught: .*set DEBRIEF_TRANSPORT=none' output) == 2))
  (($(grep -c 'a job of 1' output) == 2))
}

an_mpi_that_cannot_start_is_followed_by_the_same_advice() {
  local said status=0
  said=$(OMPI_MCA_ess_singleton_isolated=1 OMPI_MCA_pml=missing DEBRIEF_TRANSPORT=mpi timeout 120 "$scenarios" size 2>&1) || status=$?
  ((status != 0))
  expect <(echo "$said") 'MPI could not start.*DEBRIEF_TRANSPORT=none'
}

# shellcheck disable=SC2016
a_rank_that_is_late_to_make_its_runtime_is_reported() {
  exits_with 0 "${launcher[@]}" sh -c '"$0" late-rank 2>>shared-errors' "$scenarios"
  expect shared-errors "still waiting for the job's other processes"
}

a_launcher_that_mpi_does_not_know_gets_a_warning_with_both_sizes() {
  exits_with 0 env PMI_SIZE=4 OMPI_MCA_ess_singleton_isolated=1 timeout 120 "$scenarios" size
  expect errors 'started 4 processes .* has 1 node'
}

run_case a_global_runtime_finalizes_mpi_at_exit
run_case a_rank_that_leaves_and_then_finalizes_ends_the_job
run_case a_wait_for_a_rank_that_gave_up_is_poisoned
run_case the_children_of_a_rank_are_jobs_by_themselves
run_case a_second_program_of_one_rank_is_told_what_to_set
run_case an_mpi_that_cannot_start_is_followed_by_the_same_advice
run_case a_rank_that_is_late_to_make_its_runtime_is_reported
run_case a_launcher_that_mpi_does_not_know_gets_a_warning_with_both_sizes
