package vk

import "golang.org/x/sys/windows"

// loaderSymbol returns the address of a symbol in the Vulkan loader, which then stays loaded.
func loaderSymbol(symbol string) (uintptr, error) {
	proc := windows.NewLazySystemDLL("vulkan-1.dll").NewProc(symbol)
	if err := proc.Find(); err != nil {
		return 0, err
	}
	return proc.Addr(), nil
}
