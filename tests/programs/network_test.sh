#!/usr/bin/env bash
# Runs a job whose nodes each have a network namespace and a clock of their own, and a slow switch between them.
# None of these namespaces has a way out.
# usage: network_test.sh CLUSTER_TESTS NETWORK_SWITCH
if [[ $1 != --inside ]] && unshare --user --map-root-user --net ip link add name one type veth peer name two 2>/dev/null; then
  exec unshare --user --map-root-user --net "$0" --inside "$(realpath "$1")" "$(realpath "$2")"
fi
# shellcheck source=tests/programs/cases.sh
source "$(dirname "$0")/cases.sh"
if [[ $1 != --inside ]]; then
  reason="this machine allows no network namespaces with veth"
  command -v ip >/dev/null || reason="the program ip is missing"
  skip_case "a job across network namespaces" "$reason"
  exit
fi

export tests=$2 switch_namespace=$$
switch=$3
nodes=(0 1 2 3 4 5 6)
export DEBRIEF_SECRET="the secret of this test's job" DEBRIEF_NODE_TIMEOUT=4s
DEBRIEF_PEERS=$(printf '192.0.2.1%s:7000 ' "${nodes[@]}")
export DEBRIEF_PEERS
trap "$name_failed_command"'; jobs -p | xargs -r kill 2>/dev/null; rm -rf "$scratch"' EXIT

# It runs in the node's own namespaces.
be_node() {
  ip link add name eth0 address "02:00:00:00:00:0$DEBRIEF_NODE" type veth peer name "port$DEBRIEF_NODE" netns "$switch_namespace"
  ip address add "192.0.2.1$DEBRIEF_NODE/24" dev eth0
  ip link set eth0 up
  echo >plugged
  read -r SWITCH <"start$DEBRIEF_NODE"
  SWITCH=$SWITCH exec "$tests" --warn NoAssertions '[network]'
}
export -f be_node

mkfifo plugged forwarding
exec 3<>plugged 4<>forwarding
node_processes=()
for node in "${nodes[@]}"; do
  offset=$((node * 1000))
  own_clock=(--time --monotonic "$offset")
  unshare "${own_clock[@]}" --fork true 2>/dev/null || offset=0 own_clock=()
  mkfifo "start$node"
  DEBRIEF_NODE=$node CLOCK_OFFSET=$offset timeout 300 unshare --net "${own_clock[@]}" --fork --kill-child \
    bash -ec be_node 2>"errors$node" &
  node_processes+=($!)
  read -r -t 60 -u 3 || { cat "errors$node"; exit 1; }
  ip link set "port$node" up
done

"$switch" "${#nodes[@]}" 1 6 >&4 &
switch_process=$!
read -r -t 60 -u 4
for node in "${nodes[@]}"; do echo "$switch_process" >"start$node"; done

status=0
for process in "${node_processes[@]}"; do wait "$process" || status=1; done
((status == 0)) || { cat errors*; exit 1; }
for node in 0 2 3 4 5; do expect "errors$node" 'node 1 was lost: it was silent'; done
for node in 1 6; do expect "errors$node" 'node 0 was lost: it was silent'; done
