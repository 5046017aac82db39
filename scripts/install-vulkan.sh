#!/bin/sh
# Installs what the tests need from the system's packages, if any of it is missing: Vulkan's loader,
# a software driver, the validation layer, and the C compiler that Go's race detector links with.
set -eu

found() { ls "$@" >/dev/null 2>&1; }

if found /usr/share/vulkan/icd.d/lvp_icd*.json &&
	found /usr/share/vulkan/explicit_layer.d/VkLayer_khronos_validation.json &&
	command -v gcc >/dev/null; then
	exit 0
fi

echo "Installing a software Vulkan driver, the validation layer and gcc from the system's packages."
sudo=
[ "$(id -u)" = 0 ] || sudo=sudo
if command -v apt-get >/dev/null; then
	$sudo apt-get update -qq
	$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
		libvulkan1 mesa-vulkan-drivers vulkan-validationlayers gcc libc6-dev
elif command -v dnf >/dev/null; then
	$sudo dnf install -y vulkan-loader mesa-vulkan-drivers vulkan-validation-layers gcc
elif command -v pacman >/dev/null; then
	$sudo pacman -S --needed --noconfirm vulkan-icd-loader vulkan-swrast vulkan-validation-layers gcc
else
	echo "There is no apt-get, dnf or pacman here. Install those by hand, and run: ATEN_VULKAN=validate go test work" >&2
	exit 1
fi
