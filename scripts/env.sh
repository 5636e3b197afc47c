# shellcheck shell=bash
# Source this from a script in this directory: it moves to the project's top and puts the tools on PATH.
[[ ${PLANGATE_TOOLS:-/} == /* ]] || PLANGATE_TOOLS=$PWD/$PLANGATE_TOOLS
cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit
export PLANGATE_TOOLS=${PLANGATE_TOOLS:-$PWD/.tools}
export PATH=$PLANGATE_TOOLS/bin:$PATH CHECKPOINT_DISABLE=1
