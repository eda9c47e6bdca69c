#!/usr/bin/env bash
# usage: old_processor_test.sh QEMU CLOCK_READER
qemu=$1
program=$(realpath "$2")
# shellcheck source=tests/programs/cases.sh
source "$(dirname "$0")/cases.sh"

a_processor_without_rdtscp_uses_the_steady_clock() {
  local processor=qemu64
  [[ -z ${CONDA_PREFIX:-} ]] || processor=Nehalem,-rdtscp # Its compiler's programs need x86-64-v2.
  exits_with 0 "$qemu" -cpu "$processor" "$program"
  expect output '^steady: ([5-9][0-9]|[0-9]{3,}) ms$'
}

run_case a_processor_without_rdtscp_uses_the_steady_clock
