#!/usr/bin/env bash
# Runs the fuzzers side by side, going on from their earlier inputs. usage: fuzz.sh BUILD_DIR SECONDS [FUZZER...]
set -euo pipefail
programs=$(realpath "$1")/tests/fuzz
seconds=$2
fuzzers=("${@:3}")
((${#fuzzers[@]} > 0)) || fuzzers=(recordings responses requests frames models)
kept=$(realpath "$(dirname "$0")/../kept")

fuzz() {
  mkdir -p "$1.run" && cd "$1.run"
  if "$programs/fuzz-$1" -max_total_time="$seconds" -max_len=16384 -timeout=30 -rss_limit_mb=2048 -close_fd_mask=3 \
    -entropic_scale_per_exec_time=1 "../$1" 2>log; then
    echo "$1: $(tail -1 log), and nothing was found"
  else
    tail -60 log
    echo "$1: the input that failed is in $PWD"
    return 1
  fi
}
export -f fuzz
export programs seconds

mkdir -p "$1/corpus" && cd "$1/corpus"
"$programs/fuzz-seeds" "$kept"/*.debrief
# shellcheck disable=SC2016 # The inner shell expands it.
printf '%s\n' "${fuzzers[@]}" | xargs -P "$(nproc)" -n 1 bash -c 'fuzz "$0"'
