package lower

import (
	"github.com/aten/aten/backend"
	"github.com/aten/aten/dispatch"
)

// Intercept returns a mode under which jobs go to run in place of [backend.Run].
// Jobs that a kernel gives to its device by other means are not seen.
func Intercept(run func(backend.Device, backend.Job) error) dispatch.Mode {
	return func(c *dispatch.Call) error {
		s := On(c, nil).scratch
		outer := s.intercept
		defer func() { s.intercept = outer }()
		s.intercept = run
		return c.Proceed()
	}
}
