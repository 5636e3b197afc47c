#!/usr/bin/env bash
# The Action's first step: gets the binary of the commit that the Action is run from.
set -euo pipefail

# Links stay unresolved: a runner can link the Action's directory to its cache.
source_dir=$(cd "$(dirname "$0")/.." && pwd)

# Inside another composite action, GitHub's runner gives the outer one's repository and ref, so there they come from
# the path: _actions/OWNER/REPO/REF, beside _temp. A slash in the ref and a copy in a subdirectory both lengthen REF,
# which then names no release. A local copy (`uses: ./path`) has neither repository nor ref.
repository='' ref=''
downloads=$(dirname "${RUNNER_TEMP:-/tmp}")/_actions
if [[ $source_dir == "$downloads"/*/*/* ]]; then
  IFS=/ read -r owner name ref <<<"${source_dir#"$downloads"/}"
  repository=$owner/$name
elif [[ $source_dir == */act/actions/* && $source_dir/ != "${GITHUB_WORKSPACE:-}"/* ]]; then
  # act, and the runners built on it, tell each Action that they download its own.
  repository=${ACTION_REPOSITORY:-} ref=${ACTION_REF:-}
fi

tag=v$(sed -n 's/^version = "\(.*\)"/\1/p' "$source_dir/Cargo.toml")
dir=$(mktemp -d "${RUNNER_TEMP:-/tmp}/plangate-bin.XXXXXX")
releases=${RELEASES_URL:-https://github.com/$repository/releases/download}/$tag
archive=plangate-$(uname -s)-$(uname -m).tar.gz

get() { curl -fsSL --retry 3 -o "$dir/$1" "$releases/$1" 2>/dev/null; }

# A branch, or a commit between releases, has the version number of a release but not its code.
has_release() {
  [ -n "$repository" ] && get COMMIT &&
    { [ "$ref" = "$tag" ] || [ "$ref" = "$(cat "$dir/COMMIT")" ]; } && get "$archive"
}

if [ -n "${INPUT_BINARY:-}" ]; then
  cp "$INPUT_BINARY" "$dir/plangate"
elif has_release; then
  cd "$dir"
  if command -v sha256sum >/dev/null; then check=(sha256sum -c -); else check=(shasum -a 256 -c -); fi
  if ! get SHA256SUMS || ! grep " $archive\$" SHA256SUMS | "${check[@]}"; then
    echo "::error title=plangate::$archive does not match the release's SHA256SUMS"
    exit 1
  fi
  tar -xzf "$archive" plangate
else
  if ! command -v cargo >/dev/null; then
    echo "::error title=plangate::This ref of the Action has no release binary, and building one needs Rust"
    exit 1
  fi
  # From its own directory, so that the pull request's .cargo and rust-toolchain.toml have no say.
  cd "$source_dir"
  target=${CARGO_TARGET_DIR:-$dir/target}
  cargo build --quiet --release --locked --target-dir "$target"
  cp "$target/release/plangate" "$dir/plangate"
fi
echo "binary=$dir/plangate" >>"$GITHUB_OUTPUT"
