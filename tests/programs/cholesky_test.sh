#!/usr/bin/env bash
# usage: cholesky_test.sh PROGRAM
program=$(realpath "$1")
# shellcheck source=tests/programs/cases.sh
source "$(dirname "$0")/cases.sh"

cholesky_factorizes_ragged_tiles_and_hears_of_every_operation() {
  for cpus in 1 2 8; do
    "$program" --size 150 --tile 32 --debrief-cpus "$cpus" >report
    expect report '^150 x 150 in tiles of 32: relative residual [1-9]\.[0-9]e-1[5-7], within'
    expect report '^potrf +5( +[0-9.]+ [num]?s){3} +[0-9.]+$'
    expect report '^trsm +10 '
    expect report '^syrk +10 '
    expect report '^gemm +10 '
    expect report '^load +15( +[0-9.]+ [num]?s){3} +[0-9.]+$'
    expect report '^store +15 '
    expect report '^ledger: 65 requested = 65 delivered'
  done
}

cholesky_says_when_the_matrix_does_not_fit() {
  if "$program" --size 256 --debrief-memory-size 1M 2>errors; then return 1; fi
  expect errors '"tile", 131072 bytes in system memory 0\) was not allocated'
  expect errors 'the factorization failed'
}

run_case cholesky_factorizes_ragged_tiles_and_hears_of_every_operation
run_case cholesky_says_when_the_matrix_does_not_fit
