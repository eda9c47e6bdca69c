#!/usr/bin/env bash
# How a process ends, forks and finds its job. usage: ending_test.sh COMMAND SCENARIOS REALM_CLIENT
debrief=$(realpath "$1")
scenario=(timeout 120 "$(realpath "$2")")
realm_client=$(realpath "$3")
storages=(local static pointer member)
# shellcheck source=tests/programs/cases.sh
source "$(dirname "$0")/cases.sh"
ulimit -c 0

gives_its_code() {
  local storage process runs=()
  for storage in "${storages[@]}"; do
    exits_with 7 "${scenario[@]}" "$1-$storage" &
    runs+=($!)
  done
  for process in "${runs[@]}"; do wait "$process"; done
}

exit_in_a_task_gives_its_code() { gives_its_code exit-in-task; }
exit_in_a_callback_gives_its_code() { gives_its_code exit-in-callback; }
exit_on_another_thread_gives_its_code() { gives_its_code exit-in-thread; }
exit_in_main_gives_its_code_although_a_task_polls() { gives_its_code exit-in-main; }
no_task_goes_on_while_static_objects_are_destroyed() { exits_with 7 "${scenario[@]}" exit-before-tasks; }
exit_in_a_forked_child_gives_its_code() { gives_its_code exit-in-child; }
exit_in_the_child_of_a_realm_client_gives_its_code() { exits_with 7 timeout 120 "$realm_client" fork; }

returning_from_main_finishes_the_work() {
  local storage
  for storage in "${storages[@]}"; do
    exits_with 0 "${scenario[@]}" "work-left-$storage"
    expect output '^the work was finished$'
  done
}

a_recording_is_complete_after_exit_if_nothing_was_unfinished() {
  local storage
  for storage in "${storages[@]}"; do
    exits_with 0 "$debrief" run -- "${scenario[@]}" "exit-when-drained-$storage"
    exits_with 0 "$debrief" report run.debrief --json
    expect output '"complete": true'
    expect output '"name": "only"'
    exits_with 7 "$debrief" run -- "${scenario[@]}" "exit-in-task-$storage"
    expect errors 'exited before'
  done
}

a_forked_child_is_refused_its_parents_runtime_and_can_make_its_own() {
  exits_with 0 "$debrief" run -- "${scenario[@]}" child-runtime
  expect output 'belongs to the process that forked this one'
  expect output '^the child gave 5$'
  exits_with 0 "$debrief" report run.debrief
  expect output "^child's +1 "
  expect output "^parent's +1 "
}

an_exception_reaches_its_handler_although_tasks_poll() {
  exits_with 1 "${scenario[@]}" throw
  expect output '^caught: bad input$'
}

what_fits_the_stack_of_main_fits_a_task() {
  ulimit -Ss 8192
  exits_with 0 "${scenario[@]}" frame-6M
  ulimit -Ss 262144
  exits_with 0 "${scenario[@]}" frame-200M
}

an_overflow_ends_the_process_with_the_name_of_the_task() {
  ulimit -Ss 8192
  exits_with 139 "${scenario[@]}" frame-200M
  expect errors 'task "parse" overflowed its stack of 8192 KiB'
}

other_faults_go_to_the_handler_of_the_program() { exits_with 9 "${scenario[@]}" own-handler; }

workers_keep_the_cpus_of_the_process_when_openmp_binds_main() {
  exits_with 0 env OMP_PROC_BIND=true "${scenario[@]}" bound
  expect output "^workers have $(env -u OMP_NUM_THREADS nproc), main has 1$"
  exits_with 0 "${scenario[@]}" bound
  expect output '^workers have 1, main has 1$'
}

the_children_of_a_node_are_jobs_by_themselves() {
  exits_with 0 "$debrief" launch -n 2 -- "${scenario[@]}" children
  [[ $(<output) == $'a job of 1\na job of 1' ]]
}

a_launcher_without_mpi_gets_a_warning_with_both_sizes() {
  exits_with 0 env SLURM_STEP_NUM_TASKS=4 "${scenario[@]}" size
  expect errors 'started 4 processes .* has 1 node'
  exits_with 0 env SLURM_STEP_NUM_TASKS=4 DEBRIEF_TRANSPORT=none "${scenario[@]}" size
  [[ ! -s errors ]]
}

run_cases_together \
  exit_in_a_task_gives_its_code \
  exit_in_a_callback_gives_its_code \
  exit_on_another_thread_gives_its_code \
  exit_in_main_gives_its_code_although_a_task_polls \
  exit_in_a_forked_child_gives_its_code \
  exit_in_the_child_of_a_realm_client_gives_its_code \
  no_task_goes_on_while_static_objects_are_destroyed \
  returning_from_main_finishes_the_work \
  a_recording_is_complete_after_exit_if_nothing_was_unfinished \
  an_exception_reaches_its_handler_although_tasks_poll \
  what_fits_the_stack_of_main_fits_a_task \
  an_overflow_ends_the_process_with_the_name_of_the_task \
  other_faults_go_to_the_handler_of_the_program \
  workers_keep_the_cpus_of_the_process_when_openmp_binds_main \
  a_launcher_without_mpi_gets_a_warning_with_both_sizes

for name in a_forked_child_is_refused_its_parents_runtime_and_can_make_its_own the_children_of_a_node_are_jobs_by_themselves; do
  if [[ ${SANITIZERS:-} == thread ]]; then
    skip_case "$name" "a sanitizer cannot follow the threads of a forked child"
  else
    run_case "$name"
  fi
done
