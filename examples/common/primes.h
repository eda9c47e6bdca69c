// Work whose cost varies from one piece to the next.
#pragma once

inline bool is_prime(long number) {
  for (long divisor = 2; divisor * divisor <= number; ++divisor) {
    if (number % divisor == 0) return false;
  }
  return number > 1;
}

/// Counts the primes from `first` up to, but not including, `end`.
inline long count_primes(long first, long end) {
  long count = 0;
  for (long number = first; number < end; ++number) count += is_prime(number) ? 1 : 0;
  return count;
}
