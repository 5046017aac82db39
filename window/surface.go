//go:build window

package window

/*
#include <stdint.h>

int glfwCreateWindowSurface(uintptr_t instance, void *window, const void *allocator, uint64_t *surface);
*/
import "C"

import (
	"fmt"

	"github.com/go-gl/glfw/v3.3/glfw"
)

// newSurface calls GLFW directly: its Go wrapper returns the address of a variable that may already be collected.
func newSurface(instance uintptr, window *glfw.Window) (uintptr, error) {
	var surface C.uint64_t
	if result := C.glfwCreateWindowSurface(C.uintptr_t(instance), window.Handle(), nil, &surface); result != 0 {
		return 0, fmt.Errorf("creating a Vulkan surface: VkResult %d", result)
	}
	return uintptr(surface), nil
}
