package api

import (
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"unsafe"

	"github.com/ebitengine/purego"

	"github.com/aten/aten/api/internal/vk"
)

const (
	validationLayer = "VK_LAYER_KHRONOS_validation"
	maxMessages     = 8 // kept between reports
)

// requestValidation adds the validation layer to info, and returns the layer's version.
func requestValidation(table *vk.Table, info *vk.InstanceCreateInfo, shaders bool) (uint32, error) {
	layers, r := vk.List(vk.LayerProperties{}, table.EnumerateInstanceLayerProperties)
	if err := check("list layers", r); err != nil {
		return 0, err
	}
	checks := []vk.ValidationFeatureEnableEXT{vk.ValidationFeatureEnableSynchronizationValidationEXT}
	if shaders {
		checks = append(checks, vk.ValidationFeatureEnableGpuAssistedEXT)
	}
	for _, layer := range layers {
		if vk.GoString(layer.LayerName[:]) == validationLayer {
			info.EnabledLayerCount, info.PpEnabledLayerNames = 1, vk.CStrings([]string{validationLayer})
			vk.Chain(&info.PNext, vk.ValidationFeaturesEXT{
				EnabledValidationFeatureCount: uint32(len(checks)), PEnabledValidationFeatures: &checks[0],
			}.Ref())
			return layer.SpecVersion, nil
		}
	}
	return 0, fmt.Errorf("%w: install %s (Debian and Ubuntu: apt install vulkan-validationlayers)",
		ErrUnavailable, validationLayer)
}

// validator collects the validation layer's messages. A nil one has none.
type validator struct {
	messenger vk.DebugUtilsMessengerEXT
	token     *byte          // which the layer holds, and gives back with each message
	pinner    runtime.Pinner // of the token, since C may keep no other pointer to Go's memory

	mu       sync.Mutex
	messages []string
}

// validators maps tokens to validators.
var validators sync.Map

// onMessage is shared by all validators, since purego never frees a callback.
var onMessage = sync.OnceValue(func() uintptr {
	return purego.NewCallback(func(_, _ uintptr, data *vk.DebugUtilsMessengerCallbackDataEXT, token *byte) uintptr {
		found, _ := validators.Load(token)
		v := found.(*validator)
		v.mu.Lock()
		defer v.mu.Unlock()
		if len(v.messages) < maxMessages {
			v.messages = append(v.messages, vk.GoStringAt(data.PMessage))
		}
		return 0
	})
})

func newValidator(in *instance) (*validator, error) {
	v := &validator{token: new(byte)}
	v.pinner.Pin(v.token)
	validators.Store(v.token, v)
	info := vk.DebugUtilsMessengerCreateInfoEXT{
		MessageSeverity: vk.DebugUtilsMessageSeverityWarningBitEXT | vk.DebugUtilsMessageSeverityErrorBitEXT,
		MessageType:     vk.DebugUtilsMessageTypeValidationBitEXT,
		PfnUserCallback: onMessage(),
		PUserData:       unsafe.Pointer(v.token),
	}.Ref()
	r := in.vk.CreateDebugUtilsMessengerEXT(in.handle, info, &v.messenger)
	if err := check("listen to validation", r); err != nil {
		v.forget()
		return nil, err
	}
	return v, nil
}

func (v *validator) forget() {
	validators.Delete(v.token)
	v.pinner.Unpin()
}

func (v *validator) stop(in *instance) {
	if v != nil {
		in.vk.DestroyDebugUtilsMessengerEXT(in.handle, v.messenger)
		v.forget()
	}
}

// take returns the messages since the last call as an error.
func (v *validator) take() error {
	if v == nil {
		return nil
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	messages := v.messages
	v.messages = nil
	if messages == nil {
		return nil
	}
	return errors.Join(ErrValidation, errors.New(strings.Join(messages, "\n")))
}
