//go:build !novulkan

package main

import _ "github.com/aten/aten/backend/vulkan" // the devices "vulkan", "vulkan:1", ...
