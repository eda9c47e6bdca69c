#pragma once

#if defined(__has_feature)
#define DEBRIEF_TEST_FEATURE(feature) __has_feature(feature)
#else
#define DEBRIEF_TEST_FEATURE(feature) 0
#endif

#if defined(__SANITIZE_THREAD__) || DEBRIEF_TEST_FEATURE(thread_sanitizer)
#define DEBRIEF_UNDER_TSAN 1
#else
#define DEBRIEF_UNDER_TSAN 0
#endif

#if DEBRIEF_UNDER_TSAN || defined(__SANITIZE_ADDRESS__) || DEBRIEF_TEST_FEATURE(address_sanitizer)
#define DEBRIEF_UNDER_SANITIZER 1
#else
#define DEBRIEF_UNDER_SANITIZER 0
#endif
