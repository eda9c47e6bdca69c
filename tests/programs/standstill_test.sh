#!/usr/bin/env bash
# Nothing hangs in silence. usage: standstill_test.sh COMMAND SCENARIOS REALM_CLIENT
debrief=$(realpath "$1")
scenario=(timeout 120 "$(realpath "$2")")
realm_client=$(realpath "$3")
# shellcheck source=tests/programs/cases.sh
source "$(dirname "$0")/cases.sh"

a_missed_arrival_fails_what_follows_and_ends_the_drain() {
  exits_with 0 "${scenario[@]}" missed-arrival
  expect output '^next is poisoned$'
  expect errors 'a deadlock'
  expect errors 'phase 0 of barrier "step" .* has 2 of 3 arrivals'
}

a_wait_that_nothing_can_end_throws_the_cause_and_spares_other_waits() {
  exits_with 0 "${scenario[@]}" forgotten-event
  expect output 'is poisoned: a deadlock'
  expect output 'task "reader" .* is blocked'
  expect output '^the bystander is triggered$'
}

tasks_that_wait_for_each_other_are_cancelled() {
  exits_with 0 "${scenario[@]}" task-cycle
  expect output '^first is poisoned$'
}

events_that_follow_each_other_are_poisoned() {
  exits_with 0 "${scenario[@]}" event-cycle
  expect output '^it is poisoned$'
}

a_callback_that_waits_for_its_own_retirement_is_released() {
  exits_with 0 "${scenario[@]}" waiting-callback
  expect output "^the callback's wait is poisoned$"
}

an_instance_that_waits_for_itself_fails_while_other_work_goes_on() {
  exits_with 0 "${scenario[@]}" instance-cycle
  expect output '^the new one is poisoned$'
  expect errors '"new".* was not allocated'
}

a_wait_that_another_thread_could_end_is_reported_once_and_goes_on() {
  exits_with 0 "${scenario[@]}" slow-thread
  expect output '^it is triggered$'
  expect errors 'a thread is waiting for user event'
  (($(grep -c 'still waiting' errors) == 1))
}

threads_that_only_wait_for_each_other_are_part_of_the_deadlock() {
  exits_with 0 "${scenario[@]}" future
  expect errors 'task "answer" .* is waiting for its precondition'
}

threads_that_take_turns_are_no_deadlock() {
  exits_with 0 "${scenario[@]}" turns
  expect output '^it is triggered$'
}

a_wait_that_a_signal_could_end_does_not_fail() {
  exits_with 0 "${scenario[@]}" signal
  expect output '^it is triggered$'
}

the_signal_handler_of_ucx_hides_no_deadlock() {
  exits_with 0 "${scenario[@]}" ucx
  expect output '^SIGHUP is handled$'
  expect output '^it is poisoned$'
}

a_mutex_held_across_a_wait_is_reported() {
  exits_with 0 "${scenario[@]}" mutex
  expect errors 'cpu 0 is blocked on a mutex'
  expect errors 'task "holder" .* is blocked on cpu 0'
}

a_long_task_is_no_standstill() {
  exits_with 0 "${scenario[@]}" long-task
  [[ ! -s errors ]]
}

a_wait_for_a_node_that_gave_up_is_poisoned_with_the_cause() {
  exits_with 0 "$debrief" launch -n 3 -- "${scenario[@]}" gives-up
  (($(grep -c 'is poisoned: a deadlock' output) == 2))
  expect output 'on node 0: shutdown is waiting'
}

a_wait_for_a_node_that_is_only_late_is_reported_once_for_the_job() {
  exits_with 0 "$debrief" launch -n 3 -- "${scenario[@]}" late-node
  (($(grep -c '^it is triggered$' output) == 2))
  (($(grep -c 'still waiting' errors) == 1))
  expect errors "on node 0: no thread is in a wait"
}

a_realm_client_that_never_asks_for_shutdown_ends_with_1() {
  exits_with 1 timeout 120 "$realm_client"
  expect errors 'nothing was left that could ask'
}

run_cases_together \
  a_realm_client_that_never_asks_for_shutdown_ends_with_1 \
  a_missed_arrival_fails_what_follows_and_ends_the_drain \
  a_wait_that_nothing_can_end_throws_the_cause_and_spares_other_waits \
  tasks_that_wait_for_each_other_are_cancelled \
  events_that_follow_each_other_are_poisoned \
  a_callback_that_waits_for_its_own_retirement_is_released \
  an_instance_that_waits_for_itself_fails_while_other_work_goes_on \
  a_wait_that_another_thread_could_end_is_reported_once_and_goes_on \
  threads_that_only_wait_for_each_other_are_part_of_the_deadlock \
  threads_that_take_turns_are_no_deadlock \
  a_wait_that_a_signal_could_end_does_not_fail \
  a_mutex_held_across_a_wait_is_reported \
  a_long_task_is_no_standstill \
  a_wait_for_a_node_that_gave_up_is_poisoned_with_the_cause \
  a_wait_for_a_node_that_is_only_late_is_reported_once_for_the_job

if [[ $(/sbin/ldconfig -p) == *libucs.so.0* ]]; then
  run_case the_signal_handler_of_ucx_hides_no_deadlock
else
  skip_case the_signal_handler_of_ucx_hides_no_deadlock 'UCX is not installed'
fi
