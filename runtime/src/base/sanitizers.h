// Macros that compile a statement only in a build with AddressSanitizer, or with ThreadSanitizer.
#pragma once

#if defined(__has_feature)
#define DEBRIEF_HAS_FEATURE(feature) __has_feature(feature)
#else
#define DEBRIEF_HAS_FEATURE(feature) 0
#endif

#if defined(__SANITIZE_ADDRESS__) || DEBRIEF_HAS_FEATURE(address_sanitizer)
#include <sanitizer/asan_interface.h>
#define DEBRIEF_WITH_ASAN(statement) statement
#else
#define DEBRIEF_WITH_ASAN(statement)
#endif

#if defined(__SANITIZE_THREAD__) || DEBRIEF_HAS_FEATURE(thread_sanitizer)
#include <sanitizer/tsan_interface.h>
#define DEBRIEF_WITH_TSAN(statement) statement
#else
#define DEBRIEF_WITH_TSAN(statement)
#endif
