#!/usr/bin/env bash
# Prints each ratio of docs/performance.md. Needs python3, jq and GNU time.
set -euo pipefail
# shellcheck source=scripts/env.sh
source "$(dirname "$0")/env.sh"

scripts/install-tools.sh terraform moto_server
# A mirror of its own keeps the large provider out of the tests' way.
mirror=$PLANGATE_TOOLS/bench
PLANGATE_TOOLS=$mirror scripts/install-tools.sh provider-random provider-aws
peer=$PLANGATE_TOOLS/tf-peek
if [ ! -x "$peer/bin/tf-peek" ]; then
  python3 -m venv "$peer"
  "$peer/bin/pip" install --quiet tf-peek==1.3.0
fi
PATH=$PATH:$peer/bin TF_CLI_CONFIG_FILE=$mirror/mirror.tfrc exec cargo bench --locked --bench ratios -- "$@"
