package api

import (
	"errors"
	"testing"

	"github.com/aten/aten/api/internal/vk"
)

func TestAdoptRefusesADeviceOfVulkan11(t *testing.T) {
	table, err := load(Options{})
	if err != nil {
		t.Skip(err)
	}
	var instance vk.Instance
	old := vk.InstanceCreateInfo{PApplicationInfo: vk.ApplicationInfo{ApiVersion: 1<<22 | 1<<12}.Ref()}.Ref()
	if r := table.CreateInstance(old, &instance); r != vk.Success {
		t.Skip(r)
	}
	table = table.ForInstance(instance)
	defer table.DestroyInstance(instance)
	physical, _ := vk.List(0, func(n *uint32, p *vk.PhysicalDevice) vk.Result {
		return table.EnumeratePhysicalDevices(instance, n, p)
	})
	if len(physical) == 0 {
		t.Skip("there is no device")
	}
	var device vk.Device
	oneQueue := vk.DeviceQueueCreateInfo{QueueCount: 1, PQueuePriorities: new(float32(1))}.Ref()
	info := vk.DeviceCreateInfo{QueueCreateInfoCount: 1, PQueueCreateInfos: oneQueue}.Ref()
	if r := table.CreateDevice(physical[0], info, &device); r != vk.Success {
		t.Fatal(r)
	}
	table = table.ForDevice(device)
	defer table.DestroyDevice(device)
	if table.Complete() == nil {
		t.Skip("the driver offers the newer commands all the same")
	}
	var queue vk.Queue
	table.GetDeviceQueue(device, 0, 0, &queue)

	_, err = Adopt(Handles{
		Instance: uintptr(instance), PhysicalDevice: uintptr(physical[0]),
		Device: uintptr(device), Queue: uintptr(queue),
	}, Options{})
	if !errors.Is(err, ErrUnsupported) {
		t.Errorf("got %v", err)
	}
}
