// Package window shows a Vulkan tensor live in a window. The pixels never leave the device.
//
// It uses GLFW, which needs cgo, so it is empty unless the program is built with the tag window:
//
//	go run -tags window .
//
// Windows are opened and used by the main goroutine, which importing the package keeps on the main thread.
package window
