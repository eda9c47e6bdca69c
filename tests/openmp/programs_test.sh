#!/usr/bin/env bash
# Other languages, other ways to load a runtime, and programs that others wrote. usage: programs_test.sh DEBRIEF EXAMPLE
debrief=$(realpath "$1")
example=$(realpath "$2")
sources=$(realpath "$(dirname "$0")")
# shellcheck source=tests/openmp/checks.sh
source "$(dirname "$0")/checks.sh"

the_example_is_a_graph_of_three_kinds() {
  gives_the_same "$example" 6 16
  expect output 'is right'
  figure_is '6 15 35' "count('task in factorize'), count('task in solve'), count('task in update')"
  for format in chrome tau csv; do exits_with 0 "$debrief" export run.debrief -f $format; done
}

fortran_is_recorded() {
  gfortran -fopenmp -O2 -g "$sources/stages.f90" -o stages
  gives_the_same ./stages
  expect output '^1540 119$'
  figure_is '19 1 0' "count('task in stages::refine (stages.f90:11)'), count('task in the main program'), path['unknown_dependencies']"
  "$debrief" export run.debrief -f csv --table dependencies
  (($(wc -l <run.dependencies.csv) > 18))
}

# program_from COMPILER FLAG...: makes ./program of the library and a `main`.
program_from() {
  echo 'int sum_of_thread_numbers(void); int main(void) { return sum_of_thread_numbers() - 3; }' >main.c
  "$@" -fopenmp -O2 main.c "$sources/library.c" -o program
}

without_debug_information_kinds_have_a_module_and_an_offset() {
  program_from "$1" -s
  record -- ./program
  rm program
  figure_is '3 None' "count('task (program+0x'), report['kinds'][0]['source']"
}

a_relative_build_folder_is_named_once() {
  cp "$sources/library.c" .
  echo 'int sum_of_thread_numbers(void); int main(void) { return sum_of_thread_numbers() - 3; }' >main.c
  gcc -fopenmp -O2 -g -ffile-prefix-map="$PWD=./part" main.c library.c -o program
  record -- ./program
  figure_is part/library.c "*{row['source'].split(':')[0] for row in report['kinds'] if row['name'].startswith('task')}"
}

a_gcc_program_on_the_runtime_of_llvm_is_recorded_once() {
  program_from gcc -g
  LD_PRELOAD=libiomp5.so record -- ./program
  figure_is 3 "count('task in sum_of_thread_numbers')"
}

a_lock_stays_with_the_library_that_made_it() {
  cat >lock.c <<'END'
#include <omp.h>
int lock_twice(void) {
  omp_lock_t lock;
  omp_init_lock(&lock);
  for (int i = 0; i < 2; ++i) omp_set_lock(&lock), omp_unset_lock(&lock);
  return 3;
}
END
  echo 'int lock_twice(void), sum_of_thread_numbers(void); int main(void) { return sum_of_thread_numbers() - lock_twice(); }' >main.c
  clang -fopenmp -shared -fPIC lock.c -o liblock.so
  gcc -fopenmp main.c "$sources/library.c" "$PWD/liblock.so" -o program
  record -- timeout 60 ./program

  echo 'void omp_init_lock(void* l) {} void omp_set_lock(void* l) {} void omp_unset_lock(void* l) {} int sum_of_thread_numbers(void) { return 3; }' >stubs.c
  gcc -shared -fPIC stubs.c -o libstubs.so
  gcc main.c lock.c "$PWD/libstubs.so" -o program
  exits_with 1 "$debrief" run -o none.debrief -- timeout 60 ./program
  ! grep 'exited with' errors
}

a_static_program_gets_a_clear_message() {
  program_from gcc -static 2>/dev/null
  exits_with 1 "$debrief" run -- ./program
  expect errors 'program is linked statically'
}

a_program_with_a_sanitizer_still_starts() {
  program_from gcc -g -fsanitize=address
  ASAN_OPTIONS=detect_leaks=0 exits_with 1 "$debrief" run -o none.debrief -- ./program
  expect errors 'add libstdc\+\+.so.6 to LD_PRELOAD'
  ! grep 'exited with' errors || return 1
  LD_PRELOAD=libstdc++.so.6 ASAN_OPTIONS=detect_leaks=0 record -- ./program
  figure_is 3 "count('task in sum_of_thread_numbers')"
}

# Python's wheels bring copies of libgomp under other names.
runtimes_that_come_by_dlopen_are_kept_apart() {
  local flags=(-fopenmp -O2 -g -shared -fPIC "$sources/library.c")
  gcc "${flags[@]}" -o plain.so
  gcc "${flags[@]}" -DAT_LOAD -o eager.so
  clang "${flags[@]}" -o llvm.so
  sed 's/libgomp\.so\.1/libgXmp.so.1/' "$(gcc -print-file-name=libgomp.so.1)" >libgXmp.so.1
  sed 's/libgomp\.so\.1/libgXmp.so.1/' plain.so >renamed.so
  cat >load.py <<'END'
import _ctypes, ctypes, sys
for name in sys.argv[1:]:
    library = ctypes.CDLL(f'./{name}.so')
    print(library.sum_of_thread_numbers())
    if name == 'renamed': _ctypes.dlclose(library._handle)
END
  LD_LIBRARY_PATH=$PWD:${LD_LIBRARY_PATH:-} gives_the_same python3 load.py eager plain llvm plain
  figure_is '12 True' "count('task in sum_of_thread_numbers'), any('constructor' in warning for warning in report['warnings'])"
  sed -i 's/^for name/kept = ctypes.CDLL(".\/libgXmp.so.1")\n&/' load.py
  gives_the_same python3 load.py renamed plain renamed llvm
  [[ $(paste -sd ' ' output) == '3 3 3 3' ]]
  figure_is 12 "count('task in sum_of_thread_numbers')"
}

kalign_aligns_as_it_did() {
  python3 - >in.fa <<'END'
import random
random.seed(1)
base = random.choices('ACDEFGHIKLMNPQRSTVWY', k=300)
for i in range(60):
    print(f'>s{i}\n' + ''.join(c if random.random() < 0.8 else random.choice(['', 'AG', 'W']) for c in base))
END
  kalign -i in.fa -o plain.fa --nthreads 2 >/dev/null 2>&1 </dev/null
  record -- kalign -i in.fa -o recorded.fa --nthreads 2 </dev/null
  cmp plain.fa recorded.fa
  figure_is 'True True 0' "count('task') > 50, bool(report['findings']), path['unknown_dependencies']"
}

par2_protects_as_it_did() {
  mkdir plain.d recorded.d
  python3 -c "import random, sys; random.seed(1); sys.stdout.buffer.write(random.randbytes(1 << 20))" >plain.d/data
  cp plain.d/data recorded.d
  par2 create -qq -t2 -b100 -r20 plain.d/data.par2 plain.d/data
  record -- par2 create -qq -t2 -b100 -r20 recorded.d/data.par2 recorded.d/data
  diff -r plain.d recorded.d
  figure_is 'True True' "count('parallel') >= 200, bool(report['findings'])"
}

the_doctor_says_what_is_available() {
  exits_with 0 "$debrief" doctor
  expect output '^OpenMP +yes .*libdebrief-openmp-hooks'
  expect output "^GCC's OpenMP +yes"
  expect output "^LLVM's OpenMP +yes"
}

run_case the_example_is_a_graph_of_three_kinds
run_case fortran_is_recorded
run_case without_debug_information_kinds_have_a_module_and_an_offset gcc
run_case without_debug_information_kinds_have_a_module_and_an_offset clang
run_case a_relative_build_folder_is_named_once
run_case a_gcc_program_on_the_runtime_of_llvm_is_recorded_once
run_case a_lock_stays_with_the_library_that_made_it
run_case a_static_program_gets_a_clear_message
run_case a_program_with_a_sanitizer_still_starts
run_case runtimes_that_come_by_dlopen_are_kept_apart
run_case kalign_aligns_as_it_did
run_case par2_protects_as_it_did
run_case the_doctor_says_what_is_available
