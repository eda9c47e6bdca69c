/* A library for programs that load one. Its sum is right only if all its calls reach one runtime. */
#include <omp.h>

static int sum_at_load;

/* A compiler makes its barrier a tail call. */
__attribute__((noinline)) static void meet(void) {
#pragma omp barrier
}

int sum_of_thread_numbers(void) {
  int sum = 0;
#pragma omp parallel num_threads(3)
  {
    const int number = omp_get_thread_num();
#pragma omp task shared(sum)
#pragma omp atomic
    sum += number;
    meet();
  }
  return sum + sum_at_load;
}

#ifdef AT_LOAD
__attribute__((constructor)) static void load(void) { sum_at_load = sum_of_thread_numbers(); }
#endif
