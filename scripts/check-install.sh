#!/usr/bin/env bash
# Runs a model from an empty folder in each way that a user gets aten: by go get and by go install of the last commit,
# served from a local git URL, and from a release archive.
#
#   scripts/check-install.sh [go_get] [go_install] [archive]
set -euo pipefail

[ $# -gt 0 ] || set -- go_get go_install archive
root=$(cd "$(dirname "$0")/.." && pwd)
module=github.com/aten/aten
digits='tensor([0, 1, 2, 3, 4, 5, 6, 7, 8, 9])'
work=$(mktemp -d)
trap 'chmod -R u+w "$work" && rm -rf "$work"' EXIT
cd "$work"

fail() {
	echo "$*" >&2
	exit 1
}

# as_user points Go at a tagged copy of the repository, with a module cache that nothing else will see.
as_user() {
	git init -q --bare aten.git
	git -C aten.git fetch -q "$root" HEAD:refs/tags/v0.0.1
	GOPROXY="file://$(go env GOMODCACHE)/cache/download,$(go env GOPROXY)"
	export GOPROXY GOMODCACHE=$work/modules GOPRIVATE=$module GONOSUMDB='*' GOWORK=off GOBIN=$work/bin
	export GIT_ALLOW_PROTOCOL=file GIT_CONFIG_COUNT=1
	export GIT_CONFIG_KEY_0="url.file://$work/aten.git.insteadOf" GIT_CONFIG_VALUE_0=https://$module
}

# reads_digits runs the model in a folder with a binary, on a device.
reads_digits() {
	"$2" run "$1/digits.pt2" --device "$3" --no-fallback --input "$1/images.safetensors" --output out.safetensors
	"$2" call argmax out.safetensors 1 | grep -qF "$digits" || fail "$2 misreads the digits on $3"
}

is_static() {
	[ "$(go env GOOS)" != linux ] || ! ldd "$1" >/dev/null 2>&1 || fail "$1 is not static"
}

go_get() {
	as_user
	mkdir program && cd program
	cp "$root"/examples/digits/{main.go,digits.pt2,images.safetensors} .
	go mod init example.com/program
	go get "$module@v0.0.1"
	go mod tidy
	go build
	[ "$(./program)" = "$digits" ] || fail "the program misreads the digits"
	is_static program
	! go list -deps | grep -E "$module/(bench|codegen|api)|avo|x/tools|gonum|glfw" || fail "those are in a user's build"
}

go_install() {
	as_user
	go install "$module/cmd/aten@v0.0.1"
	bin/aten --version | grep -F v0.0.1
	reads_digits "$root/examples/digits" bin/aten cpu
	reads_digits "$root/examples/digits" bin/aten vulkan
	! go version -m bin/aten | grep -E 'avo|x/tools|gonum|glfw' || fail "those are in the command"
}

archive() {
	"$root/scripts/release.sh" . "$(go env GOOS)/$(go env GOARCH)"
	shasum -c SHA256SUMS
	tar -xzf aten-*.tar.gz --strip-components=1
	is_static aten-cpu
	reads_digits examples/digits ./aten-cpu cpu
	reads_digits examples/digits ./aten vulkan
}

for way in "$@"; do
	("$way")
	echo "ok: $way"
done
