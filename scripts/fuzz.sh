#!/usr/bin/env bash
# Fuzzes the readers of plans, YAML, SARIF and costs, and every renderer, for SECONDS (default 600).
set -euo pipefail
# shellcheck source=scripts/env.sh
source "$(dirname "$0")/env.sh"

command -v cargo-fuzz >/dev/null || cargo install --debug --locked --root "$PLANGATE_TOOLS" cargo-fuzz
corpus=$(mktemp -d)
trap 'rm -rf "$corpus"' EXIT
for case in fixtures/plans/*; do cp "$case/plan.json" "$corpus/$(basename "$case")"; done
cp .ci/fuzz/seeds/* "$corpus"
cargo fuzz run --fuzz-dir .ci/fuzz --sanitizer none --codegen-units 16 plans "$corpus" -- -max_total_time="${1:-600}" -timeout=10 -max_len=50000 -print_final_stats=1
