#!/usr/bin/env bash
# Uses an installed copy as a client would. usage: install_test.sh SOURCE_DIR BUILD_DIR [CUDA_DIR]
source_dir=$1
build_dir=$2
cuda_dir=${3:-}
# shellcheck source=tests/programs/cases.sh
source "$(dirname "$0")/cases.sh"

meson install -C "$build_dir" --no-rebuild --quiet --destdir "$scratch/root"
PKG_CONFIG_PATH=$(dirname "$(find "$scratch/root" -name debrief.pc)")${PKG_CONFIG_PATH:+:$PKG_CONFIG_PATH}
export PKG_CONFIG_PATH
debrief=$(find "$scratch/root" -type f -name debrief)
sed -i "s|^prefix=|prefix=$scratch/root|" "${PKG_CONFIG_PATH%%:*}"/*.pc

first_program() {
  awk '/^```$/ && inside { exit } inside; /^```cpp$/ { inside = 1 }' "$source_dir/$1"
}

# build DOCUMENT PACKAGE: compiles the first block of C++ in a document into ./client.
build() {
  local compiler flags
  read -ra compiler <<<"$CXX"
  read -ra flags <<<"$(pkg-config --cflags --libs "$2")"
  first_program "$1" >client.cc
  "${compiler[@]}" -std=c++20 -Wall -Wextra -Werror client.cc "${flags[@]}" -o client
}

the_readme_client_builds_and_runs() {
  build README.md debrief
  ./client >output
  expect output '^solve ran for [0-9]+ ns$'
  expect output '^check: terminated early .*residual too large'
}

the_profiling_library_works_alone_and_capnp_reads_its_response() {
  build docs/responses.md debrief-profiling
  ./client >output
  expect output 'OperationTimeline: create'
  capnp convert binary:json "$(pkg-config --variable=schema debrief-profiling)" Response <response.bin >decoded
  expect decoded '"result": "completedSuccessfully"'
  expect decoded '"startTime": "[0-9]+"'
  expect decoded '"payload": \[106, 111, 98\]'
  expect decoded '"reason": "notReached"'
}

a_realm_client_builds_and_runs() {
  build docs/realm.md debrief-realm
  "$debrief" run -- ./client -ll:cpu 2 >output
  expect output ' print app: the task ran for [0-9]+ ns on 100000001$'
  "$debrief" report run.debrief >output
  expect output '^task 4 +1 '
}

a_scheduler_of_ones_own_needs_only_the_profiling_library() {
  build docs/embedding.md debrief-profiling
  ./client >output
  expect output '^parse ran for [0-9]+ ns$'
  expect output '^check: terminated early .*bad header'
  expect output '^store: cancelled'
}

a_recording_is_written_and_read_with_the_profiling_library() {
  build docs/command.md debrief-profiling
  [[ $(./client) == parse ]]
  "$debrief" report mine.debrief >output
  expect output '^parse +1 '
}

a_job_of_several_nodes_builds_and_runs() {
  build docs/clusters.md debrief
  "$debrief" launch -n 2 -- ./client >output
  expect output '^node 0 says 4$'
  expect output '^node 1 says 9$'
}

a_cuda_client_builds_and_runs_or_says_why_not() {
  local compiler includes libraries
  read -ra compiler <<<"$CXX"
  read -ra includes <<<"$(pkg-config --cflags-only-I debrief)"
  read -ra libraries <<<"$(pkg-config --libs debrief)"
  # NVIDIA's own namespace must not clash with ours.
  { echo '#include <cuda/std/array>' && first_program docs/gpus.md; } >client.cu
  "$cuda_dir/bin/nvcc" -std=c++20 "${includes[@]}" -c client.cu
  "${compiler[@]}" client.o "${libraries[@]}" "-L$cuda_dir/lib64" "-L$cuda_dir/lib" -lcudart_static -o client
  if ./client >output 2>&1; then
    expect output '^  kernel "scale\(float\*\)": start [0-9]+ ns'
  else
    expect output '^the setting gpus is 1, but there are not that many \(CUDA: '
  fi
}

[[ -z $cuda_dir ]] || run_case a_cuda_client_builds_and_runs_or_says_why_not
run_case a_job_of_several_nodes_builds_and_runs
run_case a_recording_is_written_and_read_with_the_profiling_library
run_case a_realm_client_builds_and_runs
run_case a_scheduler_of_ones_own_needs_only_the_profiling_library
run_case the_readme_client_builds_and_runs
run_case the_profiling_library_works_alone_and_capnp_reads_its_response
