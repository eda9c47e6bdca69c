# For the tests that use an installed copy as a client would. It lies elsewhere than the prefix that it was built for,
# so they also show that an installation can be moved. The environment gives SOURCE_DIR, BUILD_DIR and CXX.
# shellcheck shell=bash disable=SC2034
# shellcheck source=tests/programs/cases.sh
source "$(dirname "${BASH_SOURCE[0]}")/cases.sh"

meson install -C "$BUILD_DIR" --no-rebuild --quiet --destdir "$scratch/root"
debrief=$(find "$scratch/root" -type f -name debrief)
prefix=${debrief%/bin/debrief}
libdir=$(dirname "$(dirname "$(find "$scratch/root" -name debrief.pc)")")
original_pkg_config_path=${PKG_CONFIG_PATH:-}
export PKG_CONFIG_PATH=$libdir/pkgconfig${PKG_CONFIG_PATH:+:$PKG_CONFIG_PATH}
# Meson adds the build's own folders, which would hide a missing run path.
LD_LIBRARY_PATH=$(tr : '\n' <<<"${LD_LIBRARY_PATH:-}" | { grep -vF "$BUILD_DIR" || true; } | paste -sd :)
read -ra compiler <<<"$CXX"

# block_of LANGUAGE PAGE: prints the first block in that language.
block_of() {
  awk -v fence="\`\`\`$1" '/^```$/ && inside { exit } inside; $0 == fence { inside = 1 }' "$SOURCE_DIR/$2"
}

# In conda's environment, the system's clang must link the newer C++ library that Debrief was built with.
clang=(clang++)
[[ ! -x ${CONDA_PREFIX:-/nonexistent}/bin/capnp ]] || clang+=("-L$CONDA_PREFIX/lib" "-Wl,-rpath,$CONDA_PREFIX/lib")

# compile PACKAGE ARGUMENT...: runs the compiler as the README does, with warnings as errors.
compile() {
  local flags
  read -ra flags <<<"$(pkg-config --cflags --libs "$1")"
  "${compiler[@]}" -std=c++20 -Wall -Wextra -Werror "${@:2}" "${flags[@]}"
}

# expect_none REGEX FILE
expect_none() {
  grep -aE -- "$1" "$2" || return 0
  echo "^ no line should match: $1"
  return 1
}

# Checks that a program finds all of Debrief's shared libraries in the installed copy.
expect_installed_libraries() {
  ldd "$1" | grep libdebrief >found
  expect found "libdebrief-profiling\.so"
  ! grep -vF "=> $scratch/root/" found
}
