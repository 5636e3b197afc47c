#!/usr/bin/env bash
# Prints each ratio of docs/performance.md. Needs python3, jq and GNU time.
set -euo pipefail
# shellcheck source=scripts/env.sh
source "$(dirname "$0")/env.sh"

scripts/install-tools.sh terraform provider-random
peer=$PLANGATE_TOOLS/tf-peek
if [ ! -x "$peer/bin/tf-peek" ]; then
  python3 -m venv "$peer"
  "$peer/bin/pip" install --quiet tf-peek==1.3.0
fi
PATH=$PATH:$peer/bin TF_CLI_CONFIG_FILE=$PLANGATE_TOOLS/mirror.tfrc exec cargo bench --locked --bench ratios -- "$@"
