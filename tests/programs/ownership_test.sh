#!/usr/bin/env bash
# Who owns a recording. usage: ownership_test.sh DEBRIEF STEPS
# shellcheck disable=SC2016 # Inner shells expand them.
debrief=$(realpath "$1")
steps=$(realpath "$2")
export steps
# shellcheck source=tests/programs/cases.sh
source "$(dirname "$0")/cases.sh"

# holds FILE NAME=COUNT...: it is complete, and has just those tasks, given in order of name.
holds() {
  local found
  found=$("$debrief" export "$1" --format csv -o - 2>/dev/null | tail -n +2 | cut -d'"' -f2 | LC_ALL=C sort | uniq -c |
    awk '{printf "%s%s=%s", (NR > 1 ? " " : ""), $2, $1}')
  "$debrief" report "$1" --json >figures
  expect figures '"complete": true'
  [[ $found == "${*:2}" ]] && return
  echo "$1 holds $found, not ${*:2}"
  return 1
}

# The files here that are recordings or lie beside one.
files_are() {
  local found
  found=$(find . -name '*debrief*' -printf '%P\n' | sed -E 's/[0-9a-f]{16}/RUN/' | LC_ALL=C sort | xargs)
  [[ $found == "$*" ]] && return
  echo "the files are $found, not $*"
  return 1
}

# A command that stops at `sh "$pause"` is left there by `start`, and let go by `finish`.
export pause='echo >paused; read -r _ <resumed'
start() {
  mkfifo paused resumed
  "$@" 2>started &
  started=$!
  read -r _ <paused
}
finish() {
  echo >resumed
  wait "$started"
  rm paused resumed
}

in_own_directory() {
  mkdir "$scratch/$1"
  cd "$scratch/$1"
  run_case "$1"
}

children_join_wherever_and_whenever_they_start() {
  mkdir below
  DEBRIEF_RECORD=x.debrief "$steps" sh 'cd below && "$steps" run before' run parent \
    sh 'cd below && "$steps" run during' end cd below sh '"$steps" run after' fork run forked
  holds x.debrief after=100 before=100 during=100 forked=100 parent=100
  files_are x.debrief
}

a_child_joins_after_its_parent_has_gone() {
  mkfifo go ended
  "$steps" file x.debrief run parent \
    sh '(read -r _ <go; mkdir below; cd below; "$steps" file x.debrief run orphan; echo >../ended) &'
  echo >go
  read -r _ <ended
  holds x.debrief orphan=100 parent=100
  files_are x.debrief
}

a_child_that_names_another_file_is_a_run_of_its_own() {
  DEBRIEF_RECORD=x.debrief "$steps" run parent \
    sh 'DEBRIEF_RECORD=y.debrief "$steps" run first' sh 'DEBRIEF_RECORD=y.debrief "$steps" run second'
  holds x.debrief parent=100
  holds y.debrief second=100
}

a_process_goes_on_with_each_of_its_files() {
  mkdir below
  "$steps" file x.debrief run a end file y.debrief run b end file x.debrief run c end cd below run d
  holds x.debrief a=100 c=100
  holds y.debrief b=100
  holds below/x.debrief d=100
}

a_script_is_one_run_and_the_next_replaces_it() {
  mkdir below
  for name in old new; do
    DEBRIEF_RECORD=x.debrief bash -c 'cd below; "$steps" run "$0"; "$steps" run b & "$steps" run c; wait' "$name"
  done
  holds x.debrief b=100 c=100 new=100
  files_are x.debrief
}

what_a_user_types_are_separate_runs() {
  DEBRIEF_RECORD=x.debrief bash --norc <<<'"$steps" run old; "$steps" run new; true'
  holds x.debrief new=100
}

a_killed_run_is_replaced_and_links_are_followed() {
  mkdir real
  ln -s real/x.debrief link
  exits_with 137 "$steps" file link run old die
  chmod 640 real/x.debrief
  "$steps" file link run new
  holds real/x.debrief new=100
  [[ -L link && $(stat -c %a real/x.debrief) == 640 ]]
  files_are real/x.debrief
}

an_empty_file_and_stdout_are_written_in_place() {
  : >held
  exec 3<held
  "$steps" file held run a
  cat <&3 >x.debrief
  exec 3<&-
  holds x.debrief a=100
  "$steps" file /dev/stdout run b >x.debrief
  holds x.debrief b=100
  "$steps" file /dev/stdout run c | cat >x.debrief
  holds x.debrief c=100
  exits_with 0 "$debrief" run -o /dev/null -- "$steps" run d
}

a_live_run_keeps_its_file() {
  start "$debrief" run -- "$steps" run slow sh "$pause" run slow
  exits_with 0 "$debrief" run -- sh -c '"$steps" run quick; "$steps" run quick'
  expect errors 'recorded 200 responses in run.2.debrief'
  (($(grep -c 'another run is recording' errors) == 1))
  exits_with 0 "$steps" file run.debrief run third
  DEBRIEF_RECORD_APPEND=on "$steps" file run.debrief run added
  finish
  holds run.debrief added=100 slow=200
  holds run.2.debrief quick=200
  holds run.3.debrief third=100
}

the_child_of_a_program_that_appends_replaces_nothing() {
  "$steps" file x.debrief run old
  DEBRIEF_RECORD_APPEND=on "$steps" file x.debrief run parent end sh 'DEBRIEF_RECORD_APPEND=off "$steps" file x.debrief run child'
  holds x.debrief child=100 old=100 parent=100
}

a_run_is_live_between_its_programs() {
  start "$debrief" run -- sh -c '"$steps" run first; eval "$pause"; "$steps" run second'
  exits_with 0 "$steps" file run.debrief run other
  finish
  holds run.debrief first=100 second=100
  holds run.2.debrief other=100
}

# race COMMAND...: starts six runs of two processes at once, each under COMMAND and its number.
race() {
  local run runs=() all=''
  mkfifo arrived
  exec 3<>arrived 4>gate 5>release
  flock 4
  flock 5
  for run in 0 1 2 3 4 5; do
    DEBRIEF_RECORD=run.debrief name=r$run "$@" "$run" bash -c 'for _ in 1 2; do
      "$steps" sh "flock -s gate true" run "$name" sh "echo >arrived; flock -s release true" &
    done; wait' 2>/dev/null 3>&- 4>&- 5>&- &
    runs+=($!)
  done
  exec 4>&-
  for _ in {1..12}; do read -r _ <&3; done
  exec 3>&- 5>&-
  wait "${runs[@]}"
  for file in run*.debrief; do
    run=$("$debrief" dump "$file" | grep -o '"r[0-9]"' | sort -u | tr -d '"')
    holds "$file" "$run=200"
    all+=$run$'\n'
  done
  [[ $(sort <<<"$all" | xargs) == 'r0 r1 r2 r3 r4 r5' ]]
  rm arrived run*.debrief
  files_are
}

race_over_each_kind_of_file() {
  for _ in 1 2 3; do
    race "$@"
    : >run.debrief
    race "$@"
    "$steps" file run.debrief run old
    race "$@"
  done
}

here() { "${@:2}"; }
runs_that_start_at_once_each_get_a_file() { race_over_each_kind_of_file here; }

a_run_that_died_while_replacing_is_no_obstacle() {
  "$steps" file x.debrief run old
  "$steps" file heir run dead
  mv heir "$(printf '.debrief.%x.heir' "$(stat -c %i x.debrief)")"
  "$steps" file x.debrief run new
  holds x.debrief new=100
  files_are x.debrief
}

the_ranks_of_a_launcher_are_one_run() {
  local -x SLURM_JOB_ID=7 SLURM_STEP_NUM_TASKS=2 DEBRIEF_TRANSPORT=none
  for step in 0 1; do
    for rank in a b; do SLURM_STEP_ID=$step "$steps" file x.debrief run "$rank$step"; done
  done
  holds x.debrief a1=100 b1=100
}

the_nodes_of_a_job_are_one_run() {
  for name in old new; do "$debrief" launch -n 3 -- "$steps" file x.debrief run "$name" end run again; done
  holds x.debrief again=300 new=300
  files_are x.debrief
}

an_exit_closes_the_recording() {
  "$steps" plain x.debrief
  holds x.debrief plain=1
  exits_with 0 "$debrief" run -- "$steps" run task abandon
  expect errors 'the program exited before 1 operation finished'
  "$debrief" report run.debrief >output
  expect output '0 dropped, 0 lost with a node, 1 unfinished'
}

a_fifo_takes_all_the_programs_of_a_run() {
  mkfifo pipe
  cat pipe >x.debrief &
  exits_with 0 "$debrief" run -n 2 -o pipe -- "$steps" run a end run b
  wait $!
  holds x.debrief a=200 b=200
  exits_with 1 "$debrief" run -o pipe -- "$steps" run unread
  expect errors 'nothing reads pipe'
}

# on_host NAME COMMAND...: under another host name and another kernel's id, and blind to this host's processes.
on_host() {
  echo "$1" >"$scratch/boot-$1"
  unshare --map-root-user --uts --mount sh -c \
    'hostname "host$0" && mount --bind "$1" /proc/sys/kernel/random/boot_id && shift && exec "$@"' \
    "$1" "$scratch/boot-$1" "${@:2}"
}
export -f on_host
export scratch

with_other_hosts() {
  if on_host 0 true; then
    in_own_directory "$1"
  else
    skip_case "$1" "this machine allows no user namespaces"
  fi
}

other_hosts_write_parts_which_the_one_name_finds() {
  "$debrief" run -- bash -c '"$steps" run a; on_host 1 "$steps" run b; on_host 1 "$steps" run b; on_host 2 "$steps" run c' 2>errors
  expect errors 'recorded 400 responses'
  expect errors 'run.debrief...part, which other hosts wrote'
  holds run.debrief a=100 b=200 c=100
  files_are run.debrief run.debrief.RUN.host1.part run.debrief.RUN.host2.part
  cat run.debrief run.debrief.*.part >whole
  holds whole a=100 b=200 c=100
  "$steps" file run.debrief run new
  holds run.debrief new=100
  files_are run.debrief
}

# A copy has none of the locks, like a file that is seen from another host.
another_hosts_run_is_live_until_it_closes_or_falls_silent() {
  start on_host 1 "$steps" file live run far sh "$pause"
  cp live x.debrief
  touch -d '1 hour ago' live
  until [[ -n $(find live -mmin -1) ]]; do kill -0 "$started"; done
  finish
  exits_with 0 "$steps" file x.debrief run early
  holds x.2.debrief early=100
  touch -d '2 minutes ago' x.debrief
  "$steps" file x.debrief run late
  holds x.debrief late=100
  "$steps" file live run next
  holds live next=100
}

runs_that_start_at_once_on_several_hosts_each_get_a_file() { race_over_each_kind_of_file on_host; }

in_own_directory children_join_wherever_and_whenever_they_start
in_own_directory a_child_joins_after_its_parent_has_gone
in_own_directory a_child_that_names_another_file_is_a_run_of_its_own
in_own_directory a_process_goes_on_with_each_of_its_files
in_own_directory a_script_is_one_run_and_the_next_replaces_it
in_own_directory what_a_user_types_are_separate_runs
in_own_directory a_killed_run_is_replaced_and_links_are_followed
in_own_directory an_empty_file_and_stdout_are_written_in_place
in_own_directory a_live_run_keeps_its_file
in_own_directory the_child_of_a_program_that_appends_replaces_nothing
in_own_directory a_run_is_live_between_its_programs
in_own_directory runs_that_start_at_once_each_get_a_file
in_own_directory a_run_that_died_while_replacing_is_no_obstacle
in_own_directory the_ranks_of_a_launcher_are_one_run
in_own_directory the_nodes_of_a_job_are_one_run
in_own_directory an_exit_closes_the_recording
in_own_directory a_fifo_takes_all_the_programs_of_a_run
with_other_hosts other_hosts_write_parts_which_the_one_name_finds
with_other_hosts another_hosts_run_is_live_until_it_closes_or_falls_silent
with_other_hosts runs_that_start_at_once_on_several_hosts_each_get_a_file
