#!/usr/bin/env bash
# What an installation holds, and how build systems find it. Beside what installed.sh needs, the environment gives
# VERSION, LIBRARIES (Meson's default_library), HAS_FULL_DEBUG_INFORMATION, and CUDA_DIR if there is a toolkit.
# shellcheck source=tests/programs/installed.sh
source "$(dirname "$0")/installed.sh"
export -n LIBRARIES # nvcc would add this variable to its linker's arguments.

cmake_finds_the_installed_copy() {
  block_of cpp README.md >client.cc
  block_of cmake docs/building.md >CMakeLists.txt
  for package in "$libdir"/pkgconfig/debrief-*.pc; do
    package=$(basename "$package" .pc)
    echo "get_target_property(libraries debrief::${package#debrief-} INTERFACE_LINK_LIBRARIES)" # Fails without it.
  done >>CMakeLists.txt
  PKG_CONFIG_PATH=$original_pkg_config_path cmake -G Ninja -B with-cmake -DCMAKE_PREFIX_PATH="$prefix" >/dev/null
  cmake --build with-cmake >/dev/null
  with-cmake/client >output
  expect output '^solve ran for [0-9]+ ns$'
  [[ $LIBRARIES == static ]] || expect_installed_libraries with-cmake/client
  expect with-cmake/build.ninja -fstack-clash-protection
}

# Prints the README's program with a kernel added. It needs no GPU.
cuda_client() {
  block_of cpp README.md
  echo '__global__ void nothing() {}'
}

cmake_builds_a_client_whose_language_is_cuda() {
  local program
  mkdir cuda-project
  cuda_client >cuda-project/client.cu
  cat >cuda-project/CMakeLists.txt <<'END'
cmake_minimum_required(VERSION 3.18)
project(client CUDA)
find_package(debrief REQUIRED)
foreach(program whole separable)
  add_executable(${program} client.cu)
  target_link_libraries(${program} debrief::debrief)
endforeach()
set_target_properties(separable PROPERTIES CUDA_SEPARABLE_COMPILATION ON)
END
  PKG_CONFIG_PATH=$original_pkg_config_path cmake -G Ninja -S cuda-project -B with-cuda -DCMAKE_PREFIX_PATH="$prefix" \
    -DCMAKE_CUDA_COMPILER="$CUDA_DIR/bin/nvcc" -DCMAKE_CUDA_ARCHITECTURES=75 >/dev/null
  cmake --build with-cuda
  expect with-cuda/build.ninja -Xcompiler=-fstack-clash-protection
  for program in with-cuda/{whole,separable}; do
    "$program" >output
    expect output '^solve ran for [0-9]+ ns$'
    [[ $LIBRARIES == static ]] || expect_installed_libraries "$program"
  done
}

# pkgconf merges the flags of several packages, so they are also tried all together.
every_compiler_takes_the_flags_of_every_package() {
  local all packages flags each compilers=("$CXX")
  ! command -v clang++ >/dev/null || compilers+=("${clang[*]}")
  [[ -z ${CUDA_DIR:-} ]] || compilers+=("$CUDA_DIR/bin/nvcc")
  echo 'int main() {}' >empty.cc
  mapfile -t all < <(basename -s .pc "$libdir"/pkgconfig/debrief*.pc)
  for packages in "${all[@]}" "${all[*]}"; do
    read -ra flags <<<"$(pkg-config --cflags --libs "$packages")"
    for each in "${compilers[@]}"; do
      $each -std=c++20 empty.cc "${flags[@]}" -o empty
      readelf --dynamic empty >dynamic
      [[ $LIBRARIES == static ]] || expect dynamic "(RUNPATH|RPATH).*$scratch/root/"
      [[ $LIBRARIES == static ]] || expect_none OpenCL dynamic
    done
  done
}

nvcc_builds_a_client_in_one_step() {
  local flags
  cuda_client >client.cu
  read -ra flags <<<"$(pkg-config --cflags --libs debrief)"
  "$CUDA_DIR/bin/nvcc" -std=c++20 client.cu "${flags[@]}" -o with-nvcc
  ./with-nvcc >output
  expect output '^solve ran for [0-9]+ ns$'
  [[ $LIBRARIES == static ]] || expect_installed_libraries with-nvcc
}

a_meson_client_still_finds_the_libraries_once_it_is_installed() {
  mkdir meson-project
  block_of cpp README.md >meson-project/client.cc
  block_of meson docs/building.md | sed 's/dependencies:/install: true, &/' >meson-project/meson.build
  meson setup with-meson meson-project --prefix="$scratch/meson-client" >/dev/null
  ninja -C with-meson install >/dev/null
  meson-client/bin/client >output
  expect output '^solve ran for [0-9]+ ns$'
  [[ $LIBRARIES == static ]] || expect_installed_libraries meson-client/bin/client
}

# Building the libraries once more would take minutes; .ci/elsewhere does that.
a_meson_project_can_include_the_sources() {
  mkdir -p parent/subprojects
  ln -s "$SOURCE_DIR" parent/subprojects/debrief
  block_of cpp README.md >parent/client.cc
  block_of meson docs/building.md >parent/meson.build
  PKG_CONFIG_PATH=$original_pkg_config_path meson setup parent/build parent --force-fallback-for=debrief >/dev/null
  ninja -C parent/build -t targets all >listed
  expect listed '^subprojects/debrief/runtime/libdebrief\.so'
  expect_none -tests listed
  ninja -C parent/build client.p/client.cc.o >/dev/null
}

the_headers_the_packages_and_the_command_agree_on_the_version() {
  local major minor patch
  IFS=. read -r major minor patch <<<"$VERSION"
  cat >version.cc <<END
#include <debrief/version.h>
#include <cstdio>
#if !DEBRIEF_VERSION_AT_LEAST($major, $minor, $patch) || !DEBRIEF_VERSION_AT_LEAST($major - 1, $minor + 1, $patch + 1)
#error "an earlier release is taken for a later one"
#endif
#if DEBRIEF_VERSION_AT_LEAST($major, $minor, $patch + 1) || DEBRIEF_VERSION_AT_LEAST($major, $minor + 1, 0)
#error "a later release is taken for an earlier one"
#endif
int main() { std::puts(DEBRIEF_VERSION_STRING); }
END
  compile debrief-profiling version.cc -o version
  [[ $(./version) == "$VERSION" ]]
  [[ $(pkg-config --modversion debrief) == "$VERSION" ]]
  [[ $("$debrief" --version) == *"$VERSION" ]]
}

# A program of the release got OpenCL's loader from Debrief's flags.
a_client_that_calls_opencl_needs_no_further_flag() {
  cat >platforms.cc <<'END'
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
int main() { return clRetainEvent(nullptr) == CL_INVALID_EVENT ? 0 : 1; }
END
  compile debrief platforms.cc -o platforms
  ./platforms
  [[ -n ${CUDA_DIR:-} ]] || return 0
  local flags
  read -ra flags <<<"$(pkg-config --cflags --libs debrief)"
  "$CUDA_DIR/bin/nvcc" platforms.cc "${flags[@]}" -o platforms
  ./platforms
}

the_libraries_have_versioned_names() {
  local library
  for library in "$libdir"/libdebrief*.so; do
    readelf --dynamic "$library" >dynamic
    expect dynamic "soname: \[$(basename "$library")\.${VERSION%.*}\]"
    [[ -f $library.$VERSION ]]
  done
  expect_installed_libraries "$debrief"
}

the_libraries_export_only_what_the_public_headers_declare() {
  nm --dynamic --defined-only --just-symbols "$libdir"/libdebrief*.so | grep -v -e ':$' -e '^$' >exported
  sed -Ei '/^(GOMP_|OMP_|omp_|ompt_start_tool$|__kmpc_|debrief_openmp_)/d' exported # The hooks take OpenMP's names.
  expect exported '^_ZN7debrief7Runtime5drainEv$'
  grep -vE '^_Z[A-Za-z]*([0-9n_]+_NK?)?(7debrief|5Realm)' exported | c++filt >foreign || true
  expect_none . foreign
  expect_none '^_Z[A-Z]*7debrief(4wire|6detail6Worker|9transport4Link)' exported
}

# glibc keeps about 1,600 bytes for all the libraries with initial-exec variables that a program loads by dlopen.
the_libraries_leave_room_for_the_thread_local_variables_of_others() {
  local size total=0
  for size in $(readelf --wide --segments "$libdir"/libdebrief*.so | awk '$1 == "TLS" { print $6 }'); do
    total=$((total + size))
  done
  echo "thread-local variables: $total bytes"
  ((total > 0 && total <= 1280))
}

an_installation_takes_at_most_100_mebibytes() {
  local size
  size=$(du --summarize --apparent-size --block-size=1M "$scratch/root" | cut -f 1)
  echo "installation: $size MiB"
  ((size <= 100))
}

run_case cmake_finds_the_installed_copy
run_case every_compiler_takes_the_flags_of_every_package
if [[ -n ${CUDA_DIR:-} ]]; then
  run_case nvcc_builds_a_client_in_one_step
  run_case cmake_builds_a_client_whose_language_is_cuda
fi
run_case a_meson_client_still_finds_the_libraries_once_it_is_installed
run_case a_meson_project_can_include_the_sources
run_case the_headers_the_packages_and_the_command_agree_on_the_version
! grep -q OpenCL "$libdir/pkgconfig/debrief.pc" || run_case a_client_that_calls_opencl_needs_no_further_flag
if [[ $LIBRARIES == shared ]]; then
  run_case the_libraries_have_versioned_names
  run_case the_libraries_export_only_what_the_public_headers_declare
  [[ $HAS_FULL_DEBUG_INFORMATION == true ]] || run_case an_installation_takes_at_most_100_mebibytes
  run_case the_libraries_leave_room_for_the_thread_local_variables_of_others
fi
