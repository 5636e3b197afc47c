#!/usr/bin/env bash
# Builds plangate, installs an engine if there is none, and runs `plangate demo` with these arguments.
set -euo pipefail
# shellcheck source=scripts/env.sh
source "$(dirname "$0")/env.sh"

command -v terraform >/dev/null || command -v tofu >/dev/null || scripts/install-tools.sh tofu
exec cargo run --locked -- demo "$@"
