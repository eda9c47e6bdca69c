#!/usr/bin/env bash
# `debrief top` and `debrief run --keep`. usage: watch_test.sh DEBRIEF SERVICE
debrief=$(realpath "$1")
service=$(realpath "$2")
# shellcheck source=tests/programs/cases.sh
source "$(dirname "$0")/cases.sh"

# start ARGUMENT...: `debrief run` in the background.
start() {
  rm -f stop run.debrief
  "$debrief" run "$@" >counts 2>launcher &
  launcher=$!
}

stop() {
  touch stop
  wait "$launcher"
}

# await COMMAND...: repeats it until it succeeds, which it must while the run lasts.
await() {
  until "$@"; do
    kill -0 "$launcher"
    sleep 0.1
  done
}

top_shows() { "$debrief" top run.debrief --once "${@:2}" 2>/dev/null >frame && grep -qE "$1" frame; }

# Waits for the file to be replaced so many times. Each report that is made meanwhile must be sound.
await_trimmings() {
  await test -s run.debrief
  local left
  for ((left = $1; left > 0; --left)); do
    exec {held}<run.debrief
    await is_sound_and_replaced "/dev/fd/$held"
    exec {held}<&-
    [[ ! -e unsound ]] || { cat unsound && false; }
  done
}

is_sound_and_replaced() {
  "$debrief" report run.debrief >output 2>>unsound.log || cp unsound.log unsound
  "$debrief" top run.debrief --once >output 2>>unsound.log || cp unsound.log unsound
  [[ ! run.debrief -ef $1 ]]
}

top_waits_for_a_run_follows_it_and_ends_with_it() {
  "$debrief" top run.debrief --interval '200 ms' >frames 2>waiting &
  local top=$!
  until grep -qs 'waiting for a run' waiting; do kill -0 "$top"; done
  start -- "$service"
  await grep -qE '^listen +blocked +cpu 0 +[0-9.]+ m?s' frames
  await grep -qE '^serve +[1-9][0-9.]* +[0-9.]+ .*s ' frames
  stop
  wait "$top"
  expect frames '^run.debrief at .*: running; '
  expect frames '^run.debrief at .*: ended; '
  expect frames '^cpu 0 +[0-9.]+% '
  expect frames 'refuse.* +[1-9][0-9,]* +error 7: no such page'
  (($(grep -c $'\x1b' frames) == 0))
}

top_shows_what_hangs_in_an_idle_service() {
  # shellcheck disable=SC2016
  start -- sh -c '"$0" idle & "$0" idle; wait' "$service"
  await top_shows '^listen +blocked +process 2 cpu 0 '
  await top_shows '^listen +blocked +process 1 cpu 0 +([3-9]|[1-9][0-9]+)(\.[0-9]+)? s' --last 1s
  await top_shows '; 0 operations in the last 1.00 s' --last 1s
  await top_shows '^process 1 cpu 0 +0.0% ' --last 1s
  stop
}

top_reads_only_the_end_of_a_file() {
  start -- "$service"
  await top_shows '^listen +blocked +cpu 0 +[1-9][0-9]+(\.[0-9]+)? s'
  stop
  # Damage lies far before the window, and the last chunk is cut off.
  dd if=/dev/zero of=run.debrief bs=1 seek=2000 count=64 conv=notrunc status=none
  truncate -s -10 run.debrief
  exits_with 3 "$debrief" report run.debrief
  exits_with 0 "$debrief" top run.debrief --last 1s
  expect output ': ended; '
  expect output '^serve '
}

a_size_is_kept_with_several_writers_and_nothing_goes_missing() {
  # shellcheck disable=SC2016
  start --keep '1 mb' -- sh -c '"$0" & "$0"; wait' "$service"
  await_trimmings 3
  stop
  (($(stat -c %s run.debrief) <= 1 << 20))
  local first second
  { read -r first && read -r second; } <counts
  expect launcher "recorded [0-9,]+ responses .* --keep"
  exits_with 0 "$debrief" report run.debrief --json
  expect output "\"recorded\": $((first + second)),"
  expect output '"complete": true'
  expect output '"trimmed": true'
  expect output 'discarded on purpose'
  expect output '"lifetime_ns": null'
  expect output '"critical_path": null'
  exits_with 1 "$debrief" predict run.debrief
  expect errors 'only a part of the run'
  exits_with 1 "$debrief" diff run.debrief run.debrief
  expect errors 'trimmed'
  exits_with 0 "$debrief" report run.debrief --html page.html
  exits_with 0 "$debrief" export run.debrief --format chrome
  [[ -z $(find . -name '.debrief.*') ]]
}

a_time_is_kept_and_a_kill_leaves_the_latest() {
  # shellcheck disable=SC2016
  start --keep 2S -- sh -c 'echo $$ >id; exec "$0"' "$service"
  await_trimmings 2
  await top_shows '^listen +blocked'
  await top_shows '^serve '
  kill -KILL "$(<id)"
  local status=0
  wait "$launcher" || status=$?
  ((status == 137))
  exits_with 0 "$debrief" report run.debrief
  expect output 'discarded on purpose'
  expect output '^listen +blocked'
  expect output '^serve '
  (($(grep -cE 'has lost|lacks|damaged' output) == 0))
}

programs_that_have_gone_are_forgotten() {
  # shellcheck disable=SC2016
  start --keep 1s -- sh -c 'touch stop; for _ in 1 2 3 4; do "$0"; done; rm stop; echo >ready; "$0"' "$service"
  await test -e ready
  # Only the first process, which owns the file, and the last remain.
  await has_processes 2
  stop
  exits_with 0 "$debrief" report run.debrief --json
  expect output '"complete": true'
}

has_processes() { (($("$debrief" report run.debrief --json | grep -c '"started": ') == $1)); }

bad_values_are_refused() {
  local value
  for value in 5 5m 0s 10KB -1h soon nan '5 MBs'; do
    exits_with 2 "$debrief" run --keep="$value" -- true
    expect errors '^--keep: '
  done
  exits_with 2 "$debrief" run --keep 5min -o /dev/null -- true
  expect errors 'needs a file'
  exits_with 2 "$debrief" top run.debrief --last 0
  exits_with 1 "$debrief" top missing --once
  echo text >foreign
  exits_with 1 "$debrief" top foreign
  expect errors 'not a Debrief recording'
}

run_case bad_values_are_refused
run_cases_together top_waits_for_a_run_follows_it_and_ends_with_it top_shows_what_hangs_in_an_idle_service \
  top_reads_only_the_end_of_a_file
run_cases_together a_size_is_kept_with_several_writers_and_nothing_goes_missing \
  a_time_is_kept_and_a_kill_leaves_the_latest programs_that_have_gone_are_forgotten
