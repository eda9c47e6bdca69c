// Catch2, in version 2 or 3.
#pragma once

#include <string>

#if __has_include(<catch2/catch_test_macros.hpp>)
#define DEBRIEF_CATCH_VERSION 3
#include <catch2/catch_template_test_macros.hpp>
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

inline auto mentions(const std::string& text) { return Catch::Matchers::ContainsSubstring(text); }
#else
#define DEBRIEF_CATCH_VERSION 2
#include <catch2/catch.hpp>

inline auto mentions(const std::string& text) { return Catch::Matchers::Contains(text); }
#endif

/// Defined beside `main`, which then reports the running case as skipped.
void note_skip(const std::string& reason);

/// Ends the case, unless `obstacle` is empty. It is for what a machine may lack.
#define SKIP_IF(obstacle)                                 \
  do {                                                    \
    if (const std::string why = obstacle; !why.empty()) { \
      note_skip(why);                                     \
      SUCCEED();                                          \
      return;                                             \
    }                                                     \
  } while (false)

/// Checks both the type of the exception and that its message names the cause.
#define CHECK_REFUSED(expression, Type, text)                                       \
  do {                                                                              \
    std::string refusal = "nothing was thrown";                                     \
    try {                                                                           \
      static_cast<void>(expression);                                                \
    } catch (const Type& error) { /* NOLINT(bugprone-macro-parentheses): a type. */ \
      refusal = std::string("refused: ") + error.what();                            \
    }                                                                               \
    CHECK_THAT(refusal, mentions("refused: ") && mentions(text));                   \
  } while (false)
