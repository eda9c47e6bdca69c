# What the tests of OpenMP programs share. They set `debrief` first.
# shellcheck shell=bash
# shellcheck source=tests/programs/figures.sh
source "$(dirname "$0")/../programs/figures.sh"

# Threads that spin would take the cores from the other tests.
export OMP_NUM_THREADS=2 OMP_WAIT_POLICY=passive

# gives_the_same PROGRAM...: runs it plainly, and then recorded.
gives_the_same() {
  timeout 60 "$@" >plain
  record -- timeout 60 "$@"
  diff plain output
}
