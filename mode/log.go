package mode

import (
	"fmt"
	"io"
	"strings"

	"github.com/aten/aten/dispatch"
)

// Log returns a mode that writes each call to w, with its device and its results or error:
//
//	aten::add.Tensor(float32[2 3], float32[3], alpha=1) on cpu -> float32[2 3]
//
// Inner calls are indented. The call is written before it runs, so a crash leaves it as the last line.
// No data is read, and errors of w are ignored. The mode is for one scope at a time.
func Log(w io.Writer) dispatch.Mode {
	depth, open := 0, false // open says that the last line lacks its results
	return func(c *dispatch.Call) error {
		indent := strings.Repeat("  ", depth)
		if open {
			fmt.Fprintln(w)
		}
		fmt.Fprintf(w, "%s%v(%s) on %v", indent, c.Op, arguments(c), c.Device)
		depth, open = depth+1, true
		fallbacks := c.Context().Fallbacks()
		err := c.Proceed()

		outcome := list(c.Results)
		if err != nil {
			outcome = "error: " + err.Error()
		} else if c.Context().Fallbacks() > fallbacks {
			outcome += " (CPU fallback)"
		}
		if open {
			indent = " "
		}
		fmt.Fprintf(w, "%s-> %s\n", indent, outcome)
		depth, open = depth-1, false
		return err
	}
}

// arguments lists those of a call, without keywords that are None.
func arguments(c *dispatch.Call) string {
	var texts []string
	for i, param := range c.Op.Schema().Args {
		if !param.KeywordOnly {
			texts = append(texts, c.Args[i].String())
		} else if !c.Args[i].IsNone() {
			texts = append(texts, param.Name+"="+c.Args[i].String())
		}
	}
	return strings.Join(texts, ", ")
}

func list(values []dispatch.Value) string {
	texts := make([]string, len(values))
	for i, v := range values {
		texts[i] = v.String()
	}
	if len(texts) == 1 {
		return texts[0]
	}
	return "(" + strings.Join(texts, ", ") + ")"
}
