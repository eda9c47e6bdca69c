# shellcheck shell=bash

# step NAME COMMAND...: runs it, and then prints how long that took.
step() {
  local TIMEFORMAT="== $1: %0R s, with %0U s of user and %0S s of system time"
  time "${@:2}"
}
