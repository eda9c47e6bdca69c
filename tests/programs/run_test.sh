#!/usr/bin/env bash
# `debrief run` and `doctor`. usage: run_test.sh DEBRIEF CHOLESKY BALANCE ENDLESS RECORDING_SCHEMA
debrief=$(realpath "$1")
cholesky=("$(realpath "$2")" --size 256 --tile 64)
balance=$(realpath "$3")
endless=$(realpath "$4")
schema=$(realpath "$5")
# shellcheck source=tests/programs/cases.sh
source "$(dirname "$0")/cases.sh"

a_program_is_recorded_unchanged() {
  exits_with 0 "$debrief" run -- "${cholesky[@]}"
  expect errors 'recorded [0-9]+ responses in run.debrief'
  "$debrief" report run.debrief >output
  expect output '^potrf +4 '
  expect output '^Critical path'
  DEBRIEF_RECORD='by variable' "${cholesky[@]}" >/dev/null
  "$debrief" diff run.debrief 'by variable' >output
  expect output '^potrf +4 +4 '
}

a_job_of_several_nodes_gives_one_recording() {
  exits_with 0 "$debrief" run -n 2 -o job --profile MESSAGE -- "$balance"
  "$debrief" report job --json >output
  expect output '"complete": true'
  expect output '"name": "node 1 cpu 0"'
  expect output '"unknown_dependencies": 0'
  "$debrief" report job >output
  expect output '^node 0 to 1 +[1-9][0-9,]+ .*B +[1-9][0-9,]+ '
}

a_sample_and_counters_are_reported() {
  exits_with 0 "$debrief" run -o sample --sample 02 --counters 'perf::PAGE-FAULTS, PAPI_TOT_CYC' -- "${cholesky[@]}"
  "$debrief" report sample >output
  expect output 'one operation in 2'
  expect output 'perf::PAGE-FAULTS'
  expect output 'PAPI_TOT_CYC'
}

after_sigkill_the_recording_opens_and_says_that_it_is_incomplete() {
  mkfifo id
  "$debrief" run -o killed -- "$endless" >id 2>launcher &
  local launcher=$! process status=0
  read -r process <id
  # The program adds nothing more, so only the recorder's own clock can bring this about.
  until "$debrief" report killed --json | grep -q '"unfinished": 1,'; do kill -0 "$process"; done
  until (($("$debrief" dump killed 2>/dev/null | wc -l) == 1000)); do kill -0 "$process"; done
  kill -KILL "$process"
  wait "$launcher" || status=$?
  ((status == 137))
  expect launcher 'incomplete'
  exits_with 0 "$debrief" report killed
  expect output 'incomplete: the program did not close the recording'
  expect output '^done +1,000 '
}

a_full_disk_fails_the_command_and_not_the_program() {
  exits_with 1 "$debrief" run -o small -- sh -c 'ulimit -f 2 && "$@" | cat >result' sh "${cholesky[@]}"
  expect errors 'File too large; the program goes on'
  expect errors 'incomplete'
  expect result 'residual'
}

what_goes_wrong_is_named() {
  cp run.debrief earlier
  exits_with 1 "$debrief" run -- true
  expect errors 'nothing was recorded'
  exits_with 7 "$debrief" run -- sh -c 'exit 7'
  exits_with 127 "$debrief" run -- ./no-such-program
  cmp run.debrief earlier
  echo precious >notes
  exits_with 1 "$debrief" run -o notes -- true
  expect notes precious
  exits_with 2 "$debrief" reprot x
  expect errors 'no subcommand reprot'
  exits_with 1 "$debrief" run -o no/such/place -- true
  expect errors 'cannot record to "no/such/place": No such file'
  exits_with 2 "$debrief" run --sample 0 -- true
  exits_with 2 "$debrief"
  for command in run report export dump diff doctor launch; do
    exits_with 0 "$debrief" "$command" --help
    expect output "debrief $command \\[OPTIONS\\]"
  done
}

zstd_and_capnp_read_a_recording() {
  "$debrief" run -- "${cholesky[@]}" >/dev/null 2>&1
  zstd -dc run.debrief | capnp convert binary:text "$schema" Chunk >output
  expect output 'isLast = true'
  expect output 'kind = merge'
}

doctor_covers_each_subject() {
  exits_with 0 "$debrief" doctor
  for subject in clock 'hardware counters' 'software counters' CUDA OpenCL TCP MPI; do
    expect output "^$subject +(yes|no) +[^ ]"
  done
}

run_case a_program_is_recorded_unchanged
run_case a_job_of_several_nodes_gives_one_recording
run_case a_sample_and_counters_are_reported
run_case after_sigkill_the_recording_opens_and_says_that_it_is_incomplete
run_case a_full_disk_fails_the_command_and_not_the_program
run_case what_goes_wrong_is_named
run_case zstd_and_capnp_read_a_recording
run_case doctor_covers_each_subject
