package api

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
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

// notices are the ids of the layer's warnings about its own settings, which are no fault of ours.
var notices = []string{"VALIDATION-SETTINGS", "WARNING-Setting-Limit-Adjusted"}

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
		if len(v.messages) < maxMessages && !slices.Contains(notices, vk.GoStringAt(data.PMessageIdName)) {
			v.messages = append(v.messages, vk.GoStringAt(data.PMessage))
		}
		return 0
	})
})

// newValidator returns a validator that hears of the making and destroying of an instance. It ends with forget.
func newValidator(info *vk.InstanceCreateInfo) *validator {
	v := &validator{token: new(byte)}
	v.pinner.Pin(v.token)
	validators.Store(v.token, v)
	vk.Chain(&info.PNext, v.request())
	return v
}

func (v *validator) request() *vk.DebugUtilsMessengerCreateInfoEXT {
	return vk.DebugUtilsMessengerCreateInfoEXT{
		MessageSeverity: vk.DebugUtilsMessageSeverityWarningBitEXT | vk.DebugUtilsMessageSeverityErrorBitEXT,
		MessageType:     vk.DebugUtilsMessageTypeValidationBitEXT,
		PfnUserCallback: onMessage(),
		PUserData:       unsafe.Pointer(v.token),
	}.Ref()
}

// listen makes the validator hear of all other commands too, until stop.
func (v *validator) listen(in *instance) error {
	var messenger vk.DebugUtilsMessengerEXT
	err := check("listen to validation", in.vk.CreateDebugUtilsMessengerEXT(in.handle, v.request(), &messenger))
	if err == nil {
		v.messenger = messenger
	}
	return err
}

func (v *validator) stop(in *instance) {
	if v != nil && v.messenger != 0 {
		in.vk.DestroyDebugUtilsMessengerEXT(in.handle, v.messenger)
	}
}

func (v *validator) forget() {
	if v != nil {
		validators.Delete(v.token)
		v.pinner.Unpin()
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
