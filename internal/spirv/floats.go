package spirv

import "slices"

// A FloatControl asks a driver to keep some values that it could otherwise lose.
type FloatControl struct{ capability, mode, width uint32 }

// KeepSpecials keeps the signed zeros, infinities and NaNs of floats of that many bits.
func KeepSpecials(width uint32) FloatControl {
	return FloatControl{capabilitySpecialPreserve, modeSpecialPreserve, width}
}

// KeepDenormals keeps the denormal floats of that many bits.
func KeepDenormals(width uint32) FloatControl {
	return FloatControl{capabilityDenormPreserve, modeDenormPreserve, width}
}

// WithFloatControls returns the module with controls added, or as it is if it has some or is too old for them.
func (c Code) WithFloatControls(controls []FloatControl) Code {
	if c.Version() < version14 {
		return c
	}
	for n := range c.Capabilities() {
		if n >= capabilityDenormPreserve && n <= capabilityRoundToZero || n == capabilityFloatControls2 {
			return c
		}
	}
	entry, end := c.entryPoint()
	var capabilities, modes Code
	for _, control := range controls {
		capabilities = emit(capabilities, opCapability, control.capability)
		modes = emit(modes, opExecutionMode, entry, control.mode, control.width)
	}
	return slices.Concat(c[:headerWords], capabilities, c[headerWords:end], modes, c[end:])
}
