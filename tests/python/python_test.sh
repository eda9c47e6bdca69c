#!/usr/bin/env bash
# Runs debrief_test.py on an installed copy. Beside what installed.sh needs, the environment gives PYTHON and SUBJECT.
# shellcheck source=tests/programs/installed.sh
source "$(dirname "$0")/../programs/installed.sh"

package=$(dirname "$(find "$scratch/root" -name py.typed)")
export PYTHONPATH=${package%/debrief} COMMAND=$debrief
"$PYTHON" -B "$SOURCE_DIR/tests/python/debrief_test.py"

# `./dev` keeps the latest NumPy, pandas and polars here, since Debian has older ones and no polars.
latest=$("$SOURCE_DIR/.ci/python-tools" --where "$PYTHON")/python
if [[ -x $latest ]]; then
  echo "With $latest:"
  "$latest" -B "$SOURCE_DIR/tests/python/debrief_test.py" Frames Tables
else
  skip_case "the latest data frames" "./dev has not installed polars"
fi
