.PHONY: release check-install apidiff test-window

# Archives in build/release, for Linux, macOS and Windows on amd64 and arm64, or for TARGETS="linux/amd64 ...".
release:
	scripts/release.sh build/release $(TARGETS)

# Runs a model from outside the checkout after go get, after go install, and from this system's archive.
check-install:
	scripts/install-vulkan.sh
	scripts/check-install.sh

# The changes to the public API since the last tag, or since BASE.
apidiff:
	scripts/apidiff.sh $(BASE)

# Tests the window by its pixels, on a virtual display.
test-window:
	scripts/install-vulkan.sh
	scripts/install-window.sh
	ATEN_VULKAN=validate go test -tags window ./window ./examples/ripples
