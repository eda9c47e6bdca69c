#!/usr/bin/env bash
# usage: soak.sh COMMAND SOAK OPERATIONS [SEED]
debrief=$(realpath "$1")
soak=("$(realpath "$2")" --seed "${4:-1}")
operations=$3
# shellcheck source=tests/programs/cases.sh
source "$(dirname "$0")/../programs/cases.sh"

# soak_with OPERATIONS RUNTIMES [LAUNCHER...]. The mix causes many warnings, which are shown only if it fails.
soak_with() {
  exits_with 0 "${@:3}" "${soak[@]}" --operations "$1" --runtimes "$2"
  expect output '^[0-9]+ operations'
  cat output
}

one_runtime_keeps_its_memory_flat() { soak_with "$operations" 1; }

many_runtimes_shut_down_at_any_moment() { soak_with $((operations / 5)) $((operations / 10000 + 1)); }

one_cpu_is_enough() {
  local cpu
  cpu=$(sed -n 's/^Cpus_allowed_list:\s*\([0-9]*\).*/\1/p' /proc/self/status)
  soak_with $((operations / 10)) $((operations / 100000 + 1)) taskset -c "$cpu"
}

three_nodes_work_for_each_other() {
  soak_with $((operations / 20)) $((operations / 100000 + 1)) "$debrief" launch --fail-fast -n 3 --
}

a_recording_of_the_mix_is_complete() {
  soak_with $((operations / 100)) 3 "$debrief" run -n 2 --profile all --
  exits_with 0 "$debrief" report run.debrief --json
  expect output '"complete": true'
}

stalls_floods_forks_and_a_lack_of_memory_lose_no_work() {
  exits_with 0 "${soak[@]}" --hardships $((operations / 4))
  expect output '^[0-9]+ operations'
  cat output
}

run_case one_runtime_keeps_its_memory_flat
run_case many_runtimes_shut_down_at_any_moment
run_case one_cpu_is_enough
run_case three_nodes_work_for_each_other
run_case a_recording_of_the_mix_is_complete
run_case stalls_floods_forks_and_a_lack_of_memory_lose_no_work
