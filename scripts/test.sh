#!/usr/bin/env bash
# Installs what the tests need, then runs every check.
set -euo pipefail
# shellcheck source=scripts/env.sh
source "$(dirname "$0")/env.sh"

scripts/install-tools.sh
cargo fmt --check
# cargo fmt finds neither the fuzzer nor the modules that a macro declares.
rustfmt --edition 2024 --check .ci/fuzz/src/*.rs src/judge/rules/*.rs
cargo check --locked
cargo clippy --locked --all-targets --all-features -- --deny warnings
shellcheck --external-sources scripts/*.sh .ci/run
actionlint .github/workflows/*.yml examples/*.yml
zizmor --offline --quiet --config .github/zizmor.yml action.yml .github/workflows/*.yml examples/*.yml
scripts/check-install.sh
cargo test --locked
