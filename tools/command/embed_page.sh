#!/bin/sh
# Prints the report page's sources as a C++ header. usage: embed_page.sh HTML CSS SCRIPT...
set -eu

embed() {
  printf 'inline constexpr const char* %s = R"page(' "$1"
  shift
  cat "$@"
  printf ')page";\n'
}

embed page_html "$1"
embed page_style "$2"
shift 2
embed page_script "$@"
