#!/usr/bin/env bash
# Records fixtures/recorded again: the plans that the tests in src/tests get from a real engine.
#
#   record-plans.sh [MODULE]     only the tests of one file, such as `causes`; by default, all
set -euo pipefail
# shellcheck source=scripts/env.sh
source "$(dirname "$0")/env.sh"

module=${1:-}
if [ $# -gt 1 ] || { [ -n "$module" ] && ! [[ $module =~ ^[a-z_]+$ && -f src/tests/$module.rs ]]; }; then
  echo "usage: $0 [MODULE], where MODULE names a file of src/tests, such as causes" >&2
  exit 2
fi
scripts/install-tools.sh terraform tofu provider-local provider-null provider-random
# The old recordings go only once the tests are known to build.
cargo test --locked --lib --no-run
rm -rf "fixtures/recorded/$module"
PLANGATE_RECORD_PLANS=1 cargo test --locked --lib "tests::${module:+$module::}"
