/// @file
/// The release of Debrief that these headers belong to.
//
//     #if DEBRIEF_VERSION_AT_LEAST(1, 0, 0)
//     std::cout << "built with Debrief " DEBRIEF_VERSION_STRING "\n";
//     #endif
#pragma once

// The build checks that these three agree with the version in meson.build.
#define DEBRIEF_VERSION_MAJOR 1
#define DEBRIEF_VERSION_MINOR 0
#define DEBRIEF_VERSION_PATCH 0

/// Whether this is the given release or a later one. It can be used in `#if`.
#define DEBRIEF_VERSION_AT_LEAST(major, minor, patch)                                                    \
  (DEBRIEF_DETAIL_VERSION_NUMBER(DEBRIEF_VERSION_MAJOR, DEBRIEF_VERSION_MINOR, DEBRIEF_VERSION_PATCH) >= \
   DEBRIEF_DETAIL_VERSION_NUMBER(major, minor, patch))

/// The release as a string literal, such as "1.0.0".
#define DEBRIEF_VERSION_STRING \
  DEBRIEF_DETAIL_VERSION_TEXT(DEBRIEF_VERSION_MAJOR, DEBRIEF_VERSION_MINOR, DEBRIEF_VERSION_PATCH)

#define DEBRIEF_DETAIL_VERSION_NUMBER(major, minor, patch) (1000000 * (major) + 1000 * (minor) + (patch))
#define DEBRIEF_DETAIL_VERSION_TEXT(major, minor, patch) DEBRIEF_DETAIL_QUOTE_VERSION(major, minor, patch)
#define DEBRIEF_DETAIL_QUOTE_VERSION(major, minor, patch) #major "." #minor "." #patch
