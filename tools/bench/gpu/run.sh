#!/usr/bin/env bash
# Runs what ./dev pack-gpu has packed: debrief doctor, the GPU tests, and the benchmarks. It goes on after a failure,
# and names the failures at the end.
# usage: run [--rounds N]
set -uo pipefail
cd "$(dirname "$(realpath "$0")")" || exit
export COMMAND=$PWD/bin/debrief
export LD_LIBRARY_PATH=$PWD/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
export POCL_DEVICES=${POCL_DEVICES-pthread pthread} # Two, for transfers between devices.

# A spare library is used only if this machine's is missing or too old.
for library in spare/*; do
  name=$(basename "$library")
  lacking=$(ldd bin/* 2>&1 | grep 'not found' | sed 's/(required by.*//')
  [[ $lacking != *"$name"* ]] || cp "$library" lib/
done

failures=()
step() {
  echo "== $*"
  "bin/$1" "${@:2}" || failures+=("$*")
}

step debrief doctor
for program in bin/*-tests; do
  step "${program#bin/}"
  # Catch2 hides the cases that need a process of their own, and lists their tags only when asked for them.
  for tag in $("$program" --list-tags '[.]' | grep -oE '\[[^].!][^]]*\]' | sort -u); do
    step "${program#bin/}" "[.]$tag"
  done
done
for program in bin/debrief-bench-*; do
  step "${program#bin/}" "$@"
done

if ((${#failures[@]} > 0)); then
  printf 'failed: %s\n' "${failures[@]}"
  exit 1
fi
echo "Nothing failed. Without a device, an API's cases are skipped, as they say above."
