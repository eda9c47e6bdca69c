# For the tests that check the figures of a recording. They set `debrief` first.
# shellcheck shell=bash disable=SC2154
# shellcheck source=tests/programs/cases.sh
source "$(dirname "${BASH_SOURCE[0]}")/cases.sh"

# figure_is EXPECTED EXPRESSION [FILE]: a Python expression over `report`, which is that of run.debrief by default.
figure_is() {
  local found
  found=$("$debrief" report "${3:-run.debrief}" --json | python3 -c "
import json, sys
report = json.load(sys.stdin)
path = report['critical_path']
def listed(table, field): return ' '.join(sorted(f'{row[\"name\"]}={row[field]}' for row in report[table]))
def kind(name): return next(row for row in report['kinds'] if row['name'] == name)
def count(start): return sum(row['count'] for row in report['kinds'] if row['name'].startswith(start) and not row['name'].endswith('resumed'))
def region_calls(): return {row['name']: row['calls'] for row in report['regions']}
print($2)")
  [[ $found == "$1" ]] && return
  echo "$2 is $found, not $1"
  return 1
}

record() {
  rm -f ./*.debrief
  exits_with 0 "$debrief" run "$@"
}
