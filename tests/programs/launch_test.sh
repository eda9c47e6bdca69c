#!/usr/bin/env bash
# usage: launch_test.sh DEBRIEF BALANCE_EXAMPLE
# shellcheck disable=SC2016 # The nodes' shells expand these.
debrief=$(realpath "$1")
balance=$(realpath "$2")
# shellcheck source=tests/programs/cases.sh
source "$(dirname "$0")/cases.sh"

each_node_gets_its_number_the_arguments_and_a_fresh_secret() {
  exits_with 0 "$debrief" launch -n 03 -- sh -c 'echo "$DEBRIEF_NODE|$1|$2|$3|$DEBRIEF_SECRET|$DEBRIEF_PEERS"' sh 'a b;$x' -n '[1,2]'
  for node in 0 1 2; do
    expect output "^$node"'\|a b;\$x\|-n\|\[1,2\]\|[0-9a-f]{64}\|(127\.0\.0\.1:[0-9]+,?){3}$'
  done
  "$debrief" launch -n 1 printenv DEBRIEF_SECRET >secret
  expect secret '^[0-9a-f]{64}$'
  if grep -qFf secret output; then return 1; fi
}

the_first_failure_gives_the_exit_code() {
  # Node 0 ends when the launcher has reaped node 1.
  mkfifo id
  exits_with 5 "$debrief" launch -n 2 -- sh -c '
    if [ "$DEBRIEF_NODE" = 1 ]; then echo $$ >id; exit 5; fi
    read -r other <id; while kill -0 "$other" 2>/dev/null; do :; done; exit 6'
  expect errors 'node 1 exited with code 5'
  exits_with 137 "$debrief" launch -n 2 -- sh -c '[ "$DEBRIEF_NODE" = 0 ] || kill -KILL $$'
  expect errors 'node 1 was ended by signal 9'
  exits_with 3 "$debrief" launch -n 2 --fail-fast -- sh -c '[ "$DEBRIEF_NODE" = 0 ] || exit 3; exec sleep 1000'
}

bad_arguments_are_named() {
  exits_with 127 "$debrief" launch -n 2 -- ./no-such-program
  expect errors 'cannot run "./no-such-program"'
  for count in 0 257 two; do
    exits_with 2 "$debrief" launch -n "$count" -- true
    expect errors '--nodes'
  done
  exits_with 2 "$debrief" launch -n 2 --
  expect errors 'PROGRAM'
}

# The nodes and their children hold the pipe open, so its end means that none is left.
signals_are_forwarded_and_no_orphan_is_left() {
  local signal launcher status
  for signal in TERM KILL; do
    mkfifo "$signal"
    "$debrief" launch -n 2 -- sh -c 'trap "echo told; exit 9" TERM; (trap "" TERM; echo up; exec sleep 1000) & wait' >"$signal" &
    launcher=$!
    {
      read -r && read -r
      kill "-$signal" "$launcher"
      timeout 60 cat >output
    } <"$signal"
    status=0
    wait "$launcher" || status=$?
    [[ $signal:$status:$(xargs <output) =~ ^(TERM:9:told\ told|KILL:137:)$ ]]
  done
}

balance_counts_on_every_node_both_ways() {
  for nodes in 1 3; do
    exits_with 0 "$debrief" launch -n "$nodes" -- "$balance" --below 100000 --pieces 30
    expect output '^equal shares: 9592 primes in '
    expect output '^dealt by callbacks: 9592 primes in '
    expect output "^  node $((nodes - 1)): +$((30 / nodes)) pieces, busy for "
    expect output '^ledger: 60 requested = 60 delivered'
  done
  exits_with 2 "$debrief" launch -n 2 -- "$balance" --pieces 0
}

run_case each_node_gets_its_number_the_arguments_and_a_fresh_secret
run_case the_first_failure_gives_the_exit_code
run_case bad_arguments_are_named
run_case signals_are_forwarded_and_no_orphan_is_left
run_case balance_counts_on_every_node_both_ways
