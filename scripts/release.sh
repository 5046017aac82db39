#!/usr/bin/env bash
# Builds a release archive for each OS/ARCH, or for all six, and writes their checksums.
#
#   scripts/release.sh FOLDER [OS/ARCH...]
set -euo pipefail

out=$(mkdir -p "${1:?usage: release.sh FOLDER [OS/ARCH...]}" && cd "$1" && pwd)
shift
[ $# -gt 0 ] || set -- {linux,darwin,windows}/{amd64,arm64}
cd "$(dirname "$0")/.."
version=$(git describe --tags --always --dirty)
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

# The binaries hold Go's runtime and other modules, whose licences must travel with them.
copy_licenses() {
	go list -deps -f '{{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}{{end}}{{end}}' ./cmd/aten | sort -u |
		cat - <(echo "go $(go env GOROOT)") |
		while read -r module dir; do
			mkdir -p "$1/$module"
			find "$dir/" -maxdepth 1 -type f \( -iname 'licen[cs]e*' -o -iname 'notice*' \) -exec cp {} "$1/$module" \;
		done
}

for target in "$@"; do
	export CGO_ENABLED=0 GOOS=${target%/*} GOARCH=${target#*/}
	name=aten-$version-$GOOS-$GOARCH
	go build -trimpath -ldflags=-s -o "$stage/$name/aten$(go env GOEXE)" ./cmd/aten
	go build -trimpath -ldflags=-s -o "$stage/$name/aten-cpu$(go env GOEXE)" -tags novulkan ./cmd/aten
	git ls-files LICENSE README.md docs examples/digits ':!*.go' | tar -cf - -T - | tar -xf - -C "$stage/$name"
	copy_licenses "$stage/$name/licenses"
	if [ "$GOOS" = windows ]; then
		(cd "$stage" && zip -qr - "$name") >"$out/$name.zip"
	else
		tar -czf "$out/$name.tar.gz" -C "$stage" "$name"
	fi
	ls "$out/$name".*
done
(cd "$out" && shasum -a 256 aten-* >SHA256SUMS)
