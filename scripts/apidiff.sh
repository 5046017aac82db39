#!/usr/bin/env bash
# Reports how the public API differs from that of a revision: by default the last tag, or without one the last commit.
#
#   scripts/apidiff.sh [REVISION]
set -euo pipefail

cd "$(dirname "$0")/.."
base=${1:-$(git describe --tags --abbrev=0 2>/dev/null || echo HEAD)}
export GOWORK=off
module=$(go list -m)
apidiff=$(go tool -n apidiff)
old=$(mktemp -d)
trap 'rm -rf "$old"' EXIT

git archive "$base" | tar -xf - -C "$old"
(cd "$old" && "$apidiff" -m -w api.export "$module")
"$apidiff" -m "$old/api.export" "$module" 2> >(grep -v '^Ignoring internal package' >&2)
