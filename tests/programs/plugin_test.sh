#!/usr/bin/env bash
# A program and its plug-ins share one Debrief. Beside what installed.sh needs, the environment may give MPIRUN, which
# is the launcher with its flags.
# shellcheck source=tests/programs/installed.sh
source "$(dirname "$0")/installed.sh"
sources=$SOURCE_DIR/tests/programs/plugins

# guest.so is built as the manual says. A sealed plug-in exports only its entry points, as Python's modules often do.
build_programs() {
  local includes
  read -ra includes <<<"$(pkg-config --cflags debrief)"
  compile debrief -g -shared -fPIC "$sources/guest.cc" -o guest.so
  echo '{ global: run_in_task; work; fail; local: *; };' >sealed.map
  for name in owner guest; do
    "${compiler[@]}" -std=c++20 -Wall -Wextra -Werror -fPIC -fvisibility=hidden "${includes[@]}" -c "$sources/$name.cc"
    compile debrief -shared $name.o -Wl,--version-script=sealed.map -o sealed-$name.so
  done
  compile debrief -shared owner.o -o owner.so
  "${compiler[@]}" -std=c++20 -Wall -Wextra -Werror -c "$sources/loader.cc"
  "${compiler[@]}" loader.o -ldl -o loader
  compile debrief loader.o owner.o -ldl -Wl,--export-dynamic-symbol=run_in_task -o linked-loader
}

# expect_one_debrief LOADER OWNER GUEST
expect_one_debrief() {
  rm -f run.debrief
  exits_with 0 "$debrief" run -- "$@" work
  grep -v '^debrief: recorded' errors >warnings || true
  expect_none . warnings
  "$debrief" report run.debrief >summary
  expect summary '^calls the guest +2 '
  expect summary '^from the guest +2 '
  expect summary '^in the guest +default +2 '
  expect_none 'incomplete' summary
}

a_plug_in_shares_the_runtime_regions_and_recording_of_its_program() {
  expect_one_debrief ./linked-loader '' ./guest.so
}

what_a_plug_in_recorded_stays_when_it_is_unloaded() {
  expect_one_debrief ./linked-loader '' ./sealed-guest.so
  expect output '^the guest is unloaded$'
}

plug_ins_share_one_debrief_in_a_program_without_it() {
  ldd loader >libraries
  expect_none libdebrief libraries
  expect_one_debrief ./loader ./owner.so ./guest.so
}

the_plug_in_that_owns_the_runtime_can_be_unloaded() {
  expect_one_debrief ./loader ./sealed-owner.so ./sealed-guest.so
  expect output '^the owner is unloaded$'
}

a_backtrace_has_the_source_lines_of_a_plug_in() {
  exits_with 0 ./loader ./owner.so ./guest.so fail
  head -n 1 output >innermost
  expect innermost "^fail at .*guest\.cc:$(grep -n throw "$sources/guest.cc" | cut -d : -f 1)$"
}

a_plug_in_joins_an_mpi_job_in_a_program_without_mpi() {
  local launcher
  read -ra launcher <<<"$MPIRUN"
  exits_with 0 "${launcher[@]}" -n 2 ./loader ./sealed-owner.so ./sealed-guest.so work
  (($(grep -c '^nodes: 2$' output) == 4))
}

build_programs
run_case a_plug_in_shares_the_runtime_regions_and_recording_of_its_program
run_case what_a_plug_in_recorded_stays_when_it_is_unloaded
run_case plug_ins_share_one_debrief_in_a_program_without_it
run_case the_plug_in_that_owns_the_runtime_can_be_unloaded
run_case a_backtrace_has_the_source_lines_of_a_plug_in
[[ -z ${MPIRUN:-} ]] || run_case a_plug_in_joins_an_mpi_job_in_a_program_without_mpi
