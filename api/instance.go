package api

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/aten/aten/api/internal/vk"
)

const (
	vulkan12 = 1<<22 | 2<<12
	vulkan13 = 1<<22 | 3<<12

	installHint = "install the Vulkan loader and your GPU's driver (Debian and Ubuntu: apt install libvulkan1 " +
		"mesa-vulkan-drivers, which include a software device; macOS: brew install vulkan-loader molten-vk)"
)

// instance is a connection to the loader. Each Device has its own, so that options never mix.
type instance struct {
	vk     *vk.Table
	handle vk.Instance
	// version is the newest Vulkan that the loader knows, and layerVersion the newest that the layers in use do.
	version, layerVersion uint32
	validator             *validator
	surfaces              bool // whether it can make them
	adopted               bool // it and its device are the program's to destroy
}

// load returns the commands that need no instance.
func load(o Options) (*vk.Table, error) {
	var hook vk.Hook
	if o.Intercept != nil {
		hook = func(command string, fallible bool) vk.Result { return vk.Result(o.Intercept(command, fallible)) }
	}
	table, err := vk.Load(hook)
	if err != nil {
		return nil, fmt.Errorf("%w: %s: %w", ErrUnavailable, installHint, err)
	}
	return table, nil
}

func newInstance(o Options) (*instance, error) {
	table, err := load(o)
	if err != nil {
		return nil, err
	}
	in := &instance{layerVersion: math.MaxUint32}
	if err := check("ask for the loader's version", table.EnumerateInstanceVersion(&in.version)); err != nil {
		return nil, err
	}
	offered, err := extensionNames(func(n *uint32, p *vk.ExtensionProperties) vk.Result {
		return table.EnumerateInstanceExtensionProperties(nil, n, p)
	})
	if err != nil {
		return nil, err
	}

	info := vk.InstanceCreateInfo{
		PApplicationInfo: vk.ApplicationInfo{PEngineName: vk.CString("aten"), ApiVersion: vulkan13}.Ref(),
	}.Ref()
	var extensions []string
	if portability := "VK_KHR_portability_enumeration"; slices.Contains(offered, portability) {
		extensions = append(extensions, portability) // without it the loader hides MoltenVK
		info.Flags |= vk.InstanceCreateEnumeratePortabilityBitKHR
	}
	if o.Present {
		extensions = append(extensions, surfaceExtensions(offered)...)
		in.surfaces = slices.Contains(extensions, "VK_KHR_surface")
	}
	validate := o.Validate || o.ValidateShaders
	if validate {
		if in.layerVersion, err = requestValidation(table, info, o.ValidateShaders); err != nil {
			return nil, err
		}
		extensions = append(extensions, "VK_EXT_debug_utils", "VK_EXT_validation_features")
		in.validator = newValidator(info)
	}
	info.EnabledExtensionCount, info.PpEnabledExtensionNames = uint32(len(extensions)), vk.CStrings(extensions)

	if r := table.CreateInstance(info, &in.handle); r != vk.Success {
		in.validator.forget()
		if r == vk.ErrorIncompatibleDriver {
			return nil, fmt.Errorf("%w: no driver: %s", ErrUnavailable, installHint)
		}
		return nil, check("create an instance", r)
	}
	in.vk = table.ForInstance(in.handle)
	if validate {
		if err := in.validator.listen(in); err != nil {
			return nil, errors.Join(err, in.close())
		}
	}
	return in, nil
}

// close destroys the instance and returns any validation messages not yet reported.
func (in *instance) close() error {
	in.validator.stop(in)
	if !in.adopted {
		in.vk.DestroyInstance(in.handle)
	}
	in.validator.forget()
	return in.validator.take()
}

func extensionNames(enumerate func(*uint32, *vk.ExtensionProperties) vk.Result) ([]string, error) {
	list, r := vk.List(vk.ExtensionProperties{}, enumerate)
	names := make([]string, len(list))
	for i := range list {
		names[i] = vk.GoString(list[i].ExtensionName[:])
	}
	return names, check("list extensions", r)
}
