#!/usr/bin/env bash
# Ubuntu 24.04 keeps ordinary users from making the namespaces that racelab's plans run in.
# This lifts that on a runner that GitHub hosts, which is discarded after the job. Any
# other machine's settings are its owner's to change.
set -euo pipefail

setting=kernel.apparmor_restrict_unprivileged_userns
if [ "$(sysctl -n "$setting" 2> /dev/null)" != 1 ]; then
  exit 0
fi
if [ "${RUNNER_ENVIRONMENT:-}" = github-hosted ] && sudo -n sysctl -w "$setting=0"; then
  exit 0
fi
echo "::warning title=racelab::This runner restricts user namespaces, which plans run in. Its owner can allow them with: sudo sysctl -w $setting=0"
