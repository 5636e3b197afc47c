#!/usr/bin/env bash
# Installs plangate outside the checkout, from its packaged crate and from a git URL, and runs the demo.
set -euo pipefail
# shellcheck source=scripts/env.sh
source "$(dirname "$0")/env.sh"

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
# The dependencies are built once.
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$PWD/target}
# What is packaged is under test, not its speed. tests/it/action.rs has the same settings, and so shares the build.
export CARGO_PROFILE_RELEASE_OPT_LEVEL=0 CARGO_PROFILE_RELEASE_LTO=off

cargo package --quiet --locked --allow-dirty --no-verify
mkdir "$work/crate" "$work/git"
version=$(sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)
tar -xzf "$CARGO_TARGET_DIR/package/plangate-$version.crate" -C "$work/crate" --strip-components 1
git ls-files -z --cached --others --exclude-standard | tar --null -T - -cf - | tar -xf - -C "$work/git"
cd "$work"
git -C git init --quiet
git -C git add .
git -C git -c user.name=test -c user.email=test@example.invalid commit --quiet --no-gpg-sign --message copy

cargo install --quiet --locked --root from-crate --path crate
cargo install --quiet --locked --root from-git --git "file://$work/git"
rm -rf crate git
for way in from-crate from-git; do
  code=0
  "$way/bin/plangate" demo >blocked.md 2>log || code=$?
  "$way/bin/plangate" demo --label approve-destroy >approved.md 2>>log
  if [ "$code" != 3 ] || ! grep -q Blocked blocked.md || ! grep -q Approved approved.md; then
    cat log blocked.md approved.md
    exit 1
  fi
  echo "installed $way: the demo is blocked, and approved with the label"
done
