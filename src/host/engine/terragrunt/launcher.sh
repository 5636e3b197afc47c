#!/bin/sh
# Terragrunt starts this script in place of the engine. The files that it uses are described in launcher.rs.
here=${0%/*}

# plangate writes `stop` first and then reads `pid`. So either the engine does not start, or plangate can signal it.
echo $$ >"$here/pid"
[ ! -e "$here/stop" ] || exit 130
# A review reaches Terragrunt's cache through a link, and the engine has to see the real path.
cd -P . || exit

subcommand=$1
if [ "$subcommand" = init ] && [ -n "${PLANGATE_GUARD:-}" ] && [ -z "${TF_WORKSPACE:-}" ] &&
  [ ! -e zz_plangate_override.tf ] && grep -qs 'backend *"azurerm"' ./*.tf ./*.tofu; then
  "$PLANGATE_GUARD" guard-init -- "$@" || exit
fi

previous=
for argument; do
  shift
  case $subcommand:$previous:$argument in
    # These flags of a unit's `extra_arguments` would copy one state over another.
    init:*:-force-copy | init:*:-migrate-state) ;;
    # An empty local state stands in for a backend that has no state yet, and takes none of that backend's settings.
    init:*:-backend-config=*) [ -e zz_plangate_override.tf ] || set -- "$@" "$argument" ;;
    apply::apply | apply:*:"$PLANGATE_PLAN_FILE" | apply:-lock-timeout:* | apply:-parallelism:*) set -- "$@" "$argument" ;;
    # The saved plan has its targets already. Terragrunt takes `-var` off such an apply, but leaves the word after it.
    apply:*:-target | apply:*:-replace | apply:*:-exclude | apply:*:--var | apply:*:--var-file) ;;
    apply:*:-replace=* | apply:*:-destroy) ;;
    apply:*:-*) set -- "$@" "$argument" ;;
    apply:*) ;;
    *) set -- "$@" "$argument" ;;
  esac
  case $argument in
    -lock-timeout | -parallelism) previous=$argument ;;
    *) previous=other ;;
  esac
done

case $subcommand in
  init) pwd >"$here/engine-dir" ;;
  plan)
    for link in "$here"/edits/*.place; do
      [ -L "$link" ] || continue
      # The file can be a hard link into a store that all units share, so it is replaced and not written to.
      place=$(readlink "$link") && rm -f "$place" && cp "${link%.place}" "$place" || exit
    done ;;
  output)
    "$PLANGATE_ENGINE" "$@" >"$here/outputs/$$" || exit
    exec cat "$here/outputs/$$" ;;
esac
exec "$PLANGATE_ENGINE" "$@"
