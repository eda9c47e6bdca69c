#!/usr/bin/env bash
# Runs tests/page in Chromium. The variables COMMAND and CHOLESKY name the programs.
set -euo pipefail
cd "$(dirname "$0")/../.."

if [[ -f node_modules/.package-lock.json ]] && command -v chromium >/dev/null; then exec npm test --silent; fi
printf '%s\n' "case started: the page" "skipped because the page's tests need chromium and \`npm ci\`" "case skipped: the page"
