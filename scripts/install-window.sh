#!/bin/sh
# Installs what the window's tests need from Debian's or Ubuntu's packages, if any of it is missing:
# the headers that GLFW builds with, a virtual display, a window manager, and xwd to read the screen.
set -eu

packages="libgl1-mesa-dev libx11-dev libxcursor-dev libxi-dev libxinerama-dev libxrandr-dev libxxf86vm-dev
	xvfb openbox x11-apps"

# shellcheck disable=SC2086 # the list is split on purpose
if ! dpkg --status $packages >/dev/null 2>&1; then
	sudo=
	[ "$(id -u)" = 0 ] || sudo=sudo
	$sudo apt-get update -qq
	$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $packages
fi
