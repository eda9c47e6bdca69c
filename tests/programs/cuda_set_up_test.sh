#!/usr/bin/env bash
# What Debrief makes of NVIDIA's driver and toolkit, with the stand-ins in their place.
# usage: cuda_set_up_test.sh COMMAND CLIENT DRIVER CUPTI
debrief=$(realpath "$1")
client=$(realpath "$2")
driver=$(realpath "$3")
cupti=$(realpath "$4")
# shellcheck source=tests/programs/cases.sh
source "$(dirname "$0")/cases.sh"

cupti_is_found_in_the_toolkits_own_folder() {
  mkdir -p driver toolkit/extras/CUPTI/lib64
  cp "$driver" driver
  cp "$cupti" toolkit/extras/CUPTI/lib64
  # Without the loader's cache, which may know of a real CUPTI. Started like this, the loader itself leaks a block.
  local loader
  loader=$(ldd "$client" | grep -o '/[^ ]*/ld-linux[^ ]*')
  ASAN_OPTIONS=detect_leaks=0 LD_LIBRARY_PATH=$PWD/driver CUDA_HOME=$PWD/toolkit "$loader" --inhibit-cache "$client" >output
  expect output '^CUDA: 8 exact, 0 loose$'
}

the_doctor_names_the_driver_and_cupti() {
  "$debrief" doctor >output
  expect output 'CUDA driver.*it supports CUDA [0-9]+\.[0-9]'
  expect output 'CUPTI.*tasks own and time'
}

a_driver_older_than_the_toolkit_still_runs_tasks() {
  STAND_IN_DRIVER_VERSION=12000 "$client" >output 2>errors
  STAND_IN_DRIVER_VERSION=12000 "$debrief" doctor >findings
  if [[ $cupti == *.so.12 ]]; then
    expect output '^CUDA: 8 exact, 0 loose$'
  else
    expect output '^CUDA: 0 exact, 8 loose$'
    expect errors 'CUPTI cannot be used.*the driver supports only CUDA 12\.0'
    expect findings 'CUPTI.*the driver supports only CUDA 12\.0: update'
  fi
}

a_driver_that_is_too_old_is_not_passed_over_in_silence() {
  STAND_IN_DRIVER_VERSION=11080 "$client" >output 2>errors || true # It fails if there is no OpenCL either.
  expect errors 'CUDA: the driver supports only CUDA 11\.8'
  STAND_IN_DRIVER_VERSION=11080 "$debrief" doctor >output
  expect output 'the driver supports only CUDA 11\.8, and Debrief needs CUDA 12\.0'
}

late_times_reach_another_node_and_the_recording() {
  "$debrief" run -o run.debrief -n 2 -- "$client" >output
  expect output '^CUDA: 8 exact, 0 loose$'
  expect output '^node 1 has device 1$'
  "$debrief" export run.debrief --format chrome -o trace.json
  (($(grep -o '"name":"[^"]*spin[^"]*"' trace.json | wc -l) == 8))
}

# While a task waits behind others, it does no work.
a_chain_that_is_queued_ahead_has_no_parallelism() {
  "$debrief" run -o chain.debrief -- "$client" >output
  "$debrief" report chain.debrief >output
  expect output '^Work / span is (0\.|1\.[0-4])'
}

run_case cupti_is_found_in_the_toolkits_own_folder
run_case the_doctor_names_the_driver_and_cupti
run_case a_driver_older_than_the_toolkit_still_runs_tasks
run_case a_driver_that_is_too_old_is_not_passed_over_in_silence
run_case late_times_reach_another_node_and_the_recording
run_case a_chain_that_is_queued_ahead_has_no_parallelism
