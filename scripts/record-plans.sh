#!/usr/bin/env bash
# Records fixtures/recorded again: the plans that the tests in src/tests get from a real engine.
#
#   record-plans.sh [NAME]     only for the tests that have NAME in their names; by default, for all
#
# The old recordings are replaced only if those tests pass with the new plans.
set -euo pipefail
# shellcheck source=scripts/env.sh
source "$(dirname "$0")/env.sh"

name=${1:-}
if [ $# -gt 1 ] || [[ $name == -* ]]; then
  echo "usage: $0 [NAME]" >&2
  exit 2
fi
scripts/install-tools.sh terraform tofu provider-local provider-null provider-random
new=$(mktemp -d)
trap 'rm -rf "$new"' EXIT

# The test that is left out checks the old recordings, which may be the reason for this run.
PLANGATE_RECORD_INTO=$new cargo test --locked --lib -- "$name" --skip each_recording_belongs
if [ -z "$(ls "$new")" ]; then
  echo "$0: no test with \"$name\" in its name asks for a plan" >&2
  exit 1
fi
[ -n "$name" ] || rm -rf fixtures/recorded
mkdir -p fixtures/recorded
cp -R "$new"/* fixtures/recorded
