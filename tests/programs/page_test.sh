#!/usr/bin/env bash
# Runs tests/page in Chromium and Firefox ESR. The variables COMMAND, CHOLESKY and SUBJECT name the programs.
set -euo pipefail
cd "$(dirname "$0")/../.."

if [[ -f node_modules/.package-lock.json ]]; then exec npm test --silent; fi
printf '%s\n' "case started: the page" "skipped because the page's tests need \`npm ci\`" "case skipped: the page"
