#!/usr/bin/env bash
# usage: gpu_test.sh PROGRAM
program=$(realpath "$1")
# shellcheck source=tests/programs/cases.sh
source "$(dirname "$0")/cases.sh"

the_gpu_example_lists_every_kernel_and_copy() {
  "$program" --size 4096 --signals 5 >report
  expect report '^5 of 5 signals are right, on '
  expect report '^smooth +40( +[0-9.]+ [num]?s){2}$'
  expect report '^host to device +5 '
  expect report '^device to host +5 '
  expect report "^a task's device work +5 "
}

the_gpu_example_says_why_it_has_no_device() {
  mkdir no-drivers
  OCL_ICD_VENDORS=$PWD/no-drivers "$program" 2>complaint && return 1
  expect complaint 'gpus is 1, but there are not that many \(OpenCL: .*CL_PLATFORM_NOT_FOUND_KHR'
}

run_case the_gpu_example_lists_every_kernel_and_copy
run_case the_gpu_example_says_why_it_has_no_device
