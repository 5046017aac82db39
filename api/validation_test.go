package api_test

import (
	"cmp"
	"errors"
	"testing"

	"github.com/aten/aten/api"
)

// That the layer is silent elsewhere means something only if it can be heard.
func TestValidationSeesAShaderLeaveItsAllocation(t *testing.T) {
	if _, err := api.List(api.Options{ValidateShaders: true}); errors.Is(err, api.ErrUnavailable) {
		t.Skip(err)
	}
	d := open(t, func(o *api.Options) { o.ValidateShaders = true })
	from, to := must(d.Alloc(api.Alignment)), must(d.Alloc(api.Alignment))
	check(t, cmp.Or(d.Dispatch(scaleJob(d, to, from, 2, 0)), d.Synchronize()), nil)
	overhanging := from.Slice(4, from.Size)
	check(t, cmp.Or(d.Dispatch(scaleJob(d, to, overhanging, 2, 0)), d.Synchronize()), api.ErrValidation)
}
