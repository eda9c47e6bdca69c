# What the tests that run whole programs share. Each gets an empty working directory.
# shellcheck shell=bash
set -euo pipefail

scratch=$(mktemp -d)
# For the start of an EXIT trap.
# shellcheck disable=SC2016
name_failed_command='(($? == 0)) || echo "it failed at: $BASH_COMMAND"'
trap "$name_failed_command"'; chmod -R u+rwx "$scratch"; rm -rf "$scratch"' EXIT
cd "$scratch"

# run_case FUNCTION [ARGUMENT...]: prints the lines that `./dev test` counts. The first failure ends the script.
run_case() {
  echo "case started: $*"
  "$@"
  echo "case passed: $*"
}

# skip_case NAME REASON
skip_case() { printf '%s\n' "case started: $1" "skipped because $2" "case skipped: $1"; }

# Runs cases that mostly wait, side by side. Each gets a directory of its own, and its output is kept together.
run_cases_together() {
  local name status=0
  local -A processes
  for name; do
    mkdir "$name"
    (
      # shellcheck disable=SC2064
      trap "$name_failed_command" EXIT
      cd "$name"
      run_case "$name"
    ) >"$name.log" 2>&1 &
    processes[$name]=$!
  done
  for name; do
    wait "${processes[$name]}" || status=1
    cat "$name.log"
  done
  return "$status"
}

# expect FILE REGEX
expect() {
  grep -aqE -- "$2" "$1" && return
  echo "no line matches: $2"
  cat "$1"
  return 1
}

# exits_with CODE COMMAND...
exits_with() {
  local status=0
  "${@:2}" >output 2>errors || status=$?
  ((status == $1)) && return
  echo "exit code $status, not $1"
  cat errors
  return 1
}
