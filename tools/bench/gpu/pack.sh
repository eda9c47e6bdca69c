#!/usr/bin/env bash
# Packs the GPU tests and benchmarks of a build with static libraries, for ./dev pack-gpu.
# usage: pack.sh ARCHIVE PROGRAM...
set -euo pipefail
archive=$1
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
pack=$stage/debrief-gpu
mkdir -p "$pack"/{bin,lib,spare}
install "$(dirname "$0")/run.sh" "$pack/run"

for program in "${@:2}"; do
  strip -o "$pack/bin/$(basename "$program")" "$program"
  ldd "$program"
done >"$stage/needed"
if grep 'not found' "$stage/needed" >&2; then exit 1; fi

# ldd does not list what is loaded at run time, so NVIDIA's driver, CUPTI and OpenCL's drivers stay behind.
awk '$2 == "=>" { print $1, $3 }' "$stage/needed" | sort -u | while read -r name path; do
  case $name in
    ld-linux* | */* | libc.so* | libm.so* | libmvec.so* | libdl.so* | librt.so* | libpthread.so* | libcuda.so*) continue ;;
    # The other machine's drivers may need its own, later versions of these.
    libstdc++.so* | libgcc_s.so* | libOpenCL.so*) folder=spare ;;
    *) folder=lib ;;
  esac
  strip --strip-unneeded -o "$pack/$folder/$name" "$path"
done

tar -czf "$archive" -C "$stage" --owner=0 --group=0 debrief-gpu
echo "Packed $archive ($(du -h "$archive" | cut -f 1)). On the other machine:"
echo "  tar -xzf $(basename "$archive") && debrief-gpu/run"
