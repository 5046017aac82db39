package api_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/aten/aten/api"
)

func TestKernelThatNeedsAFeature(t *testing.T) {
	d := open(t, func(o *api.Options) { o.Disable = ^api.Features(0) })
	check(t, d.Pipeline(api.Kernel{Shader: scale, SubgroupSize: 32}).Wait(), api.ErrUnsupported)

	needy := slices.Concat(scaleCode[:20], []byte{17, 0, 2, 0, 10, 0, 0, 0}, scaleCode[20:]) // OpCapability Float64
	err := d.Pipeline(api.Kernel{Shader: must(api.NewShader("needy", needy))}).Wait()
	if check(t, err, api.ErrUnsupported); !strings.Contains(err.Error(), "float64") {
		t.Errorf("%q does not name the feature", err)
	}
}

func TestKernelPastALimit(t *testing.T) {
	d := open(t, func(o *api.Options) { o.MinimumLimits = true })
	sized, subgroup := must(api.NewShader("sized", codeOf("sized"))), d.Info().Limits.SubgroupSize
	build := func(group, each, subgroup uint32) error {
		return d.Pipeline(api.Kernel{Shader: sized, Constants: []uint32{group, each}, SubgroupSize: subgroup}).Wait()
	}
	check(t, build(128, 8, 0), nil)
	check(t, build(129, 1, 0), api.ErrUnsupported)
	check(t, build(128, 9, 0), api.ErrUnsupported)
	check(t, build(subgroup+1, 1, subgroup), api.ErrUnsupported)
	d.Info().Limits.Subgroups = 1
	check(t, build(2*subgroup, 1, subgroup), api.ErrUnsupported)
}
