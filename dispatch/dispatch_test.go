package dispatch

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/aten/aten/tensor"
)

func define(t testing.TB, schema string) *Operator {
	t.Helper()
	op, err := Define(schema, 0)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(op.Undefine)
	t.Cleanup(AddBackend(tensor.CPU.Key, 0))
	return op
}

func TestSlotsAreTriedInOrder(t *testing.T) {
	op := define(t, "test::probe(Device device) -> ()")
	key, err := tensor.NewKey("probed")
	if err != nil {
		t.Fatal(err)
	}
	defer AddBackend(key, 0b01)()
	var tried []Slot
	for _, r := range []Registration{
		{Slot: CPUFallback}, {Slot: Fallback, Key: key}, {Op: op, Slot: Composite},
		{Op: op, Slot: Shared, Needs: 0b11}, {Op: op, Slot: Native, Key: key},
	} {
		r.Kernel = func(*Call) error {
			tried = append(tried, r.Slot)
			return ErrDeclined
		}
		defer Register(r)()
	}
	for device, want := range map[string][]Slot{
		"probed:2": {Native, Shared, Composite, Fallback, CPUFallback},
		"cpu":      {Composite},
	} {
		tried = nil
		if _, err := op.Call(device); !errors.Is(err, ErrNoKernel) || !slices.Equal(tried, want) {
			t.Errorf("on %s, tried %v and got %v; want %v and ErrNoKernel", device, tried, err, want)
		}
	}
}

func TestModesStackAndSeeInnerCalls(t *testing.T) {
	op := define(t, "test::count(int n) -> int")
	Register(Registration{Op: op, Slot: Composite, Kernel: func(c *Call) (err error) {
		if c.Results[0] = c.Args[0]; c.Args[0].Int() == 1 {
			_, err = c.Context().Call(op, 0)
		}
		return err
	}})
	var log []string
	logging := func(name string) Mode {
		return func(c *Call) error {
			log = append(log, fmt.Sprint(name, c.Args[0]))
			if name == "outer" && c.Args[0].Int() == 1 {
				if _, err := c.Context().Call(op, 7); err != nil {
					return err
				}
			}
			return c.Proceed()
		}
	}
	var x Context
	x.Push(logging("inner"))
	pop := x.Push(logging("outer"))
	if out, err := x.Call(op, 1); err != nil || out[0].Int() != 1 {
		t.Fatalf("got %v, %v", out, err)
	}
	pop()
	if _, err := x.Call(op, 2); err != nil {
		t.Fatal(err)
	}
	if want := []string{"outer1", "inner7", "inner1", "outer0", "inner0", "inner2"}; !slices.Equal(log, want) {
		t.Errorf("got %v, want %v", log, want)
	}
}

func TestValueOf(t *testing.T) {
	type label string
	for want, x := range map[string]any{
		"3": uint8(3), "0.5": float32(0.5), `"a"`: label("a"), "None": (*tensor.Tensor)(nil),
		"[1, 2]": [2]int64{1, 2}, "[1.0, 2.5]": []any{1, 2.5}, "[True]": []any{true}, "[None]": []any{nil},
	} {
		if got := ValueOf(x).String(); got != want {
			t.Errorf("%#v gives %s, want %s", x, got, want)
		}
	}
	cycle := []any{nil}
	cycle[0] = cycle
	for i, x := range []any{cycle, []any{1, true}, []string{"a"}, map[int]int{}, new(int), 1i} {
		if v := ValueOf(x); v.kind != kindInvalid {
			t.Errorf("value %d gives %v", i, v)
		}
	}
}
