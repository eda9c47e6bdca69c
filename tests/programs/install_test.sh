#!/usr/bin/env bash
# Uses an installed copy as a client would. usage: install_test.sh SOURCE_DIR BUILD_DIR [CUDA_DIR]
source_dir=$1
build_dir=$2
cuda_dir=${3:-}
script=$(realpath "$0")
others=${PKG_CONFIG_PATH:-}
# shellcheck source=tests/programs/cases.sh
source "$(dirname "$0")/cases.sh"

meson install -C "$build_dir" --no-rebuild --quiet --destdir "$scratch/root"
PKG_CONFIG_PATH=$(dirname "$(find "$scratch/root" -name debrief.pc)")${PKG_CONFIG_PATH:+:$PKG_CONFIG_PATH}
export PKG_CONFIG_PATH
debrief=$(find "$scratch/root" -type f -name debrief)

# block_of LANGUAGE DOCUMENT: the first.
block_of() {
  awk -v fence="\`\`\`$1" '/^```$/ && inside { exit } inside; $0 == fence { inside = 1 }' "$source_dir/$2"
}

first_program() { block_of cpp "$1"; }

# build DOCUMENT PACKAGE: compiles the first block of C++ in a document into ./client.
build() {
  local compiler flags
  read -ra compiler <<<"$CXX"
  read -ra flags <<<"$(pkg-config --cflags --libs "$2")"
  first_program "$1" >client.cc
  "${compiler[@]}" -std=c++20 -Wall -Wextra -Werror client.cc "${flags[@]}" -o client
}

every_program_in_the_docs_is_built_here() {
  local document
  for document in $(cd "$source_dir" && grep -l 'int main' README.md docs/*.md); do
    expect "$script" "(build|first_program) $document"
    (($(grep -c 'int main' "$source_dir/$document") == 1))
  done
}

cmake_finds_the_installed_copy() {
  first_program README.md >client.cc
  block_of cmake docs/building.md >CMakeLists.txt
  PKG_CONFIG_PATH=$others cmake -G Ninja -B with-cmake -DCMAKE_PREFIX_PATH="${debrief%/bin/debrief}" >/dev/null
  cmake --build with-cmake >/dev/null
  with-cmake/client >output
  expect output '^solve ran for [0-9]+ ns$'
}

# Building the libraries once more would take minutes; .ci/elsewhere does that.
a_meson_project_can_include_the_sources() {
  mkdir -p parent/subprojects
  ln -s "$source_dir" parent/subprojects/debrief
  first_program README.md >parent/client.cc
  block_of meson docs/building.md >parent/meson.build
  PKG_CONFIG_PATH=$others meson setup parent/build parent --force-fallback-for=debrief >/dev/null
  ninja -C parent/build -t targets all >listed
  expect listed '^subprojects/debrief/runtime/libdebrief.so'
  (($(grep -c -e -tests listed) == 0))
  ninja -C parent/build client.p/client.cc.o >/dev/null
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

a_task_is_asked_for_its_regions() {
  build docs/regions.md debrief
  [[ $(./client) == '4 calls, down to 0.125' ]]
  [[ $(./client --profile IO) == '0 calls, down to 0' ]]
}

a_program_tunes_itself() {
  build docs/tuning.md debrief
  ./client >output
  expect output '^grain [0-9]+ after [0-9]+ phases$'
  expect history.json '"grain":1}'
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
run_case every_program_in_the_docs_is_built_here
run_case cmake_finds_the_installed_copy
run_case a_meson_project_can_include_the_sources
run_case a_job_of_several_nodes_builds_and_runs
run_case a_recording_is_written_and_read_with_the_profiling_library
run_case a_task_is_asked_for_its_regions
run_case a_program_tunes_itself
run_case a_realm_client_builds_and_runs
run_case a_scheduler_of_ones_own_needs_only_the_profiling_library
run_case the_readme_client_builds_and_runs
run_case the_profiling_library_works_alone_and_capnp_reads_its_response
