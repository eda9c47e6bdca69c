#!/usr/bin/env bash
# Builds and runs the complete programs of the manual against an installed copy: today's, and those of each release,
# which tests/kept/ holds. Beside what installed.sh needs, the environment gives LIBRARIES, and CUDA_DIR if there is one.
script=$(realpath "$0")
# shellcheck source=tests/programs/installed.sh
source "$(dirname "$0")/installed.sh"
export -n LIBRARIES # nvcc would add this variable to its linker's arguments.

# program_of EDITION PAGE [NUMBER]: prints a page's complete program, by default its first. EDITION is "today", or the
# number of a release.
program_of() {
  if [[ $1 != today ]]; then
    cat "$SOURCE_DIR/tests/kept/manual-$1/$(basename "$2" .md)${3:+-$3}.txt"
    return
  fi
  awk -v wanted="${3:-1}" '
    /^```$/ { if (inside && block ~ /int main/ && ++found == wanted) printf "%s", block; inside = 0 }
    inside { block = block $0 "\n" }
    /^```cpp$/ { inside = 1; block = "" }' "$SOURCE_DIR/$2"
}

# enter_folder_of EDITION PAGE [NUMBER]: changes to a new folder with the text in client.txt. There, ./client links to
# $program, whose name comes from that text, and which is missing until the text has been compiled.
enter_folder_of() {
  cd "$(mktemp -d -p "$scratch")" || return
  program_of "$@" >client.txt
  expect client.txt 'int main'
  program=$scratch/$(sha256sum <client.txt | cut -c 1-16)
  ln -s "$program" client
}

# build PACKAGE EDITION PAGE [NUMBER]: makes ./client. A text that several editions share is compiled only once.
build() {
  enter_folder_of "${@:2}"
  [[ ! -f $program ]] || return 0
  cp client.txt client.cc
  compile "$1" client.cc -o "$program"
}

every_program_in_the_docs_is_built_here() {
  local page count
  while IFS=: read -r page count; do
    (($(grep -oE "(build|enter_folder_of) .* $page( [0-9])?$" "$script" | grep -oE "$page.*" | sort -u | wc -l) == count)) && continue
    echo "$page has $count programs, and this test builds another number"
    return 1
  done < <(cd "$SOURCE_DIR" && grep -c 'int main' README.md docs/*.md | grep -v ':0$')
}

the_readme_client_builds_and_runs() {
  build debrief "$1" README.md
  ./client >output
  expect output '^solve ran for [0-9]+ ns$'
  expect output '^check: terminated early .*residual too large'
}

the_readme_client_is_small_and_links_only_our_libraries() {
  build debrief today README.md
  (($(stat --dereference --format=%s client) <= 5 << 20))
  expect_installed_libraries client
  readelf --dynamic client | grep NEEDED >needed
  grep -vE '\[(libdebrief[-a-z]*|libstdc\+\+|libgcc_s|libc|libm|libpthread|ld-linux.*)\.so' needed >foreign || true
  expect_none . foreign
}

the_profiling_library_works_alone_and_capnp_reads_its_response() {
  build debrief-profiling "$1" docs/responses.md
  ./client >output
  expect output 'OperationTimeline: create'
  capnp convert binary:json "$(pkg-config --variable=schema debrief-profiling)" Response <response.bin >decoded
  expect decoded '"result": "completedSuccessfully"'
  expect decoded '"startTime": "[0-9]+"'
  expect decoded '"payload": \[106, 111, 98\]'
  expect decoded '"reason": "notReached"'
}

a_realm_client_builds_and_runs() {
  build debrief-realm "$1" docs/realm.md
  "$debrief" run -- ./client -ll:cpu 2 >output
  expect output ' print app: the task ran for [0-9]+ ns on 100000001$'
  "$debrief" report run.debrief >output
  expect output '^task 4 +1 '
}

wrapped_callables_need_only_the_profiling_library() {
  build debrief-profiling "$1" docs/embedding.md
  ./client >output
  expect output '^parse ran for [0-9]+ ns$'
  expect output '^check: terminated early .*bad header'
  expect output '^store: cancelled'
}

a_recording_is_written_and_read_with_the_profiling_library() {
  build debrief-profiling "$1" docs/command.md
  [[ $(./client) == parse ]]
  "$debrief" report mine.debrief >output
  expect output '^parse +1 '
}

a_host_is_recorded_and_the_analysis_library_reads_it() {
  build debrief-profiling today docs/embedding.md 2
  [[ $("$debrief" run -o "$scratch/host.debrief" -- ./client) == 'sum 1000000' ]]
  build debrief-analysis today docs/analysis.md
  ./client "$scratch/host.debrief" >output
  expect output '^part: median [0-9]'
  expect output '^critical path: mostly (load|part|total)$'
}

the_guides_program_builds_and_runs() {
  build debrief today docs/slow.md
  ./client split >output
  expect output '^[0-9.e+]+$'
}

a_task_is_asked_for_its_regions() {
  build debrief "$1" docs/regions.md
  [[ $(./client) == '4 calls, down to 0.125' ]]
  [[ $(./client --profile IO) == '0 calls, down to 0' ]]
}

a_program_tunes_itself() {
  build debrief "$1" docs/tuning.md
  ./client >output
  expect output '^grain [0-9]+ after [0-9]+ phases$'
  expect history.json '"grain":1}'
}

a_job_of_several_nodes_builds_and_runs() {
  build debrief "$1" docs/clusters.md
  "$debrief" launch -n 2 -- ./client >output
  expect output '^node 0 says 4$'
  expect output '^node 1 says 9$'
}

a_cuda_client_builds_and_runs_or_says_why_not() {
  local flags includes
  enter_folder_of "$1" docs/gpus.md
  # NVIDIA's own namespace must not clash with ours.
  { echo '#include <cuda/std/array>' && cat client.txt; } >client.cu
  rm client # Each edition has its own commands, even if the text is the same.
  if [[ $1 == 1.0.0 ]]; then
    read -ra includes <<<"$(pkg-config --cflags-only-I debrief)"
    read -ra flags <<<"$(pkg-config --libs debrief)"
    "$CUDA_DIR/bin/nvcc" -std=c++20 "${includes[@]}" -c client.cu
    "${compiler[@]}" client.o "${flags[@]}" "-L$CUDA_DIR/lib64" "-L$CUDA_DIR/lib" -lcudart_static -o client
  else
    read -ra flags <<<"$(pkg-config --cflags --libs debrief)"
    "$CUDA_DIR/bin/nvcc" -std=c++20 client.cu "${flags[@]}" -o client
  fi
  if ./client >output 2>&1; then
    expect output '^  kernel "scale\(float\*\)": start [0-9]+ ns'
  else
    expect output '^the setting gpus is 1, but there are not that many \(CUDA: '
  fi
}

an_openmp_client_gets_responses_from_either_compiler() {
  enter_folder_of today docs/openmp.md
  cp client.txt client.cc
  compile debrief-openmp -g -fopenmp client.cc -o with-gcc
  local compiler=("${clang[@]}") each
  compile debrief-openmp -g -fopenmp -Wl,--as-needed client.cc -o with-clang
  for each in with-gcc with-clang; do
    "./$each" >output
    expect output '^task in main \(client\.cc:[0-9]+\) ran for [0-9]+ ns$'
    expect output '^2 responses$'
  done
  LD_PRELOAD=libgomp.so.1 exits_with 134 ./with-gcc
  expect errors "cannot see the program's OpenMP tasks"
  exits_with 0 "$debrief" run -- ./with-clang
  expect errors 'recorded [0-9]+ responses'
}

the_tutorials_steps_build_and_run() {
  build debrief today docs/tutorial.md
  ./client >output
  expect output '^sorting 100000 numbers took [0-9]+ ns$'
  build debrief today docs/tutorial.md 2
  ./client >output
  expect output '^ +300 +0 .*"std::sort"$'
  build debrief today docs/tutorial.md 3
  ./client >output
  expect output '^the model is new$'
  ./client >output
  expect output '^counting sort of 50000 numbers will take about [0-9]+ ns$'
}

run_case every_program_in_the_docs_is_built_here
for edition in today 1.0.0; do
  run_case the_readme_client_builds_and_runs $edition
  run_case the_profiling_library_works_alone_and_capnp_reads_its_response $edition
  run_case a_realm_client_builds_and_runs $edition
  run_case wrapped_callables_need_only_the_profiling_library $edition
  run_case a_recording_is_written_and_read_with_the_profiling_library $edition
  run_case a_task_is_asked_for_its_regions $edition
  run_case a_program_tunes_itself $edition
  run_case a_job_of_several_nodes_builds_and_runs $edition
  [[ -z ${CUDA_DIR:-} ]] || run_case a_cuda_client_builds_and_runs_or_says_why_not $edition
done
run_case the_tutorials_steps_build_and_run
run_case the_guides_program_builds_and_runs
if pkg-config --exists debrief-openmp && command -v clang++ >/dev/null; then
  run_case an_openmp_client_gets_responses_from_either_compiler
fi
run_case a_host_is_recorded_and_the_analysis_library_reads_it
[[ $LIBRARIES != shared ]] || run_case the_readme_client_is_small_and_links_only_our_libraries
