#!/usr/bin/env bash
# Remakes plan.json and plan.txt in fixtures/plans: applies a case's base/, then plans its head/.
#
#   make-plans.sh CASE...
#
# A case that ends in -tofu runs with OpenTofu. The sensitive ones need jq. aws-realistic runs
# against moto, and needs a TF_CLI_CONFIG_FILE through which the AWS provider can be had.
# Every secret in a fixture contains CANARY, and nothing else does.
set -euo pipefail
# shellcheck source=scripts/env.sh
source "$(dirname "$0")/env.sh"

[ $# -gt 0 ] || { echo "usage: $0 CASE..." >&2; exit 2; }
scripts/install-tools.sh
[ -f "${TF_CLI_CONFIG_FILE:-}" ] || export TF_CLI_CONFIG_FILE=$PLANGATE_TOOLS/mirror.tfrc
export TF_IN_AUTOMATION=1 TF_INPUT=0
work=$(mktemp -d)
moto=
trap '[ -z "$moto" ] || kill "$moto"; rm -rf "$work"' EXIT

if [[ " $* " == *" aws-realistic "* ]]; then
  export AWS_ENDPOINT_URL=http://127.0.0.1:5055 AWS_EC2_METADATA_DISABLED=true AWS_ACCESS_KEY_ID=test AWS_SECRET_ACCESS_KEY=test
  moto_server -H 127.0.0.1 -p 5055 >"$work/moto.log" 2>&1 &
  moto=$!
  curl -fs --noproxy '*' --retry 30 --retry-delay 1 --retry-connrefused -o /dev/null "$AWS_ENDPOINT_URL/moto-api/"
fi

for name in "$@"; do (
  case=$PWD/fixtures/plans/$name
  if [[ $name == *-tofu ]]; then export ENGINE=tofu; else export ENGINE=terraform; fi
  cp -R "$case/base" "$work/$name"
  cd "$work/$name"
  "$ENGINE" init >/dev/null
  "$ENGINE" apply -auto-approve >/dev/null
  [ ! -f "$case/after-apply.sh" ] || bash -e "$case/after-apply.sh" >/dev/null
  rm -rf ./*.tf modules
  cp -R "$case/head/." .
  "$ENGINE" init >/dev/null
  if [ "$name" = errored ]; then
    "$ENGINE" plan -no-color -out=tfplan >/dev/null 2>"$case/plan.err" || true
  else
    "$ENGINE" plan -out=tfplan >/dev/null
  fi
  "$ENGINE" show -json tfplan >"$case/plan.json"
  "$ENGINE" show -no-color tfplan >"$case/plan.txt"
); done
