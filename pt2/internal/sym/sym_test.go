package sym

import (
	"errors"
	"strings"
	"testing"

	"github.com/aten/aten/expr"
	"github.com/aten/aten/tensor"
)

var values = Values{"s": tensor.IntScalar(7), "L['x'].size()[0]": tensor.IntScalar(4)}

// results has what Python gives for each expression.
var results = map[string]string{
	"1 + 2*s - 3": "12", "-s // 2": "-4", "-s % 5": "3", "s / 2": "3.5", "2 ** 3 ** 2": "512", "-2 ** 2": "-4",
	"(2 ** 3) ** 2": "64",
	"2 ** -1":       "0.5", "10 - (3 - 2)": "9", "not s > 3 and True": "False", "s == 7.0 or s < 0": "True",
	"max(1, s, 3)": "7", "math.trunc(-2.5)": "-2", "round(2.5)": "2", "torch.sym_float(s)": "7.0",
	"torch.sym_ite(s != 7, 1, 2)": "2", "lshift(s, 2)": "28", "and_(s, 2)": "2", "torch._sym_sqrt(16)": "4.0",
	"(((-1) + L['x'].size()[0]) // 2) != 1":                                       "False",
	"Mul(Integer(-4), Symbol('s', positive=True, integer=True), Integer(2))":      "-56",
	"FloatPow(ToFloat(Add(Symbol('s'), Integer(9))), Float('0.5', precision=53))": "4.0",
	"GreaterThan(PythonMod(Integer(-1), Integer(8)), Symbol('s'))":                "True",
}

func TestExpressions(t *testing.T) {
	for text, want := range results {
		for range 2 { // the second time as it prints
			e, err := Parse(text)
			if err != nil {
				t.Fatal(err)
			}
			if got, err := e.Eval(values); err != nil || got.String() != want {
				t.Errorf("%s gives %v, %v; want %s", text, got, err, want)
			}
			text = e.String()
		}
	}
}

func TestLongChainsPrint(t *testing.T) {
	for _, link := range []string{"%s", " + s", "**s"} {
		text := "s" + strings.Repeat(link, 1000)
		if e, err := Parse(text); err != nil || e.String() != text {
			t.Errorf("a chain of %q gives %v, %v", link, e, err)
		}
	}
}

func TestFailures(t *testing.T) {
	for _, text := range []string{"", "1 +", "(1", "1 2", "f(1)", "max(", "lt(0=0)", "99999999999999999999", "'a'"} {
		if e, err := Parse(text); err == nil {
			t.Errorf("%q parses as %v", text, e)
		}
	}
	for text, want := range map[string]error{
		"s // 0": expr.ErrZeroDivision, "s % 0": expr.ErrZeroDivision, "u + 1": ErrUnbound,
		"9223372036854775807 + s": expr.ErrOverflow, "s ** 40": expr.ErrOverflow, "int(1e30)": expr.ErrOverflow,
	} {
		e, err := Parse(text)
		if err == nil {
			_, err = e.Eval(values)
		}
		if !errors.Is(err, want) {
			t.Errorf("%s gives %v, want %v", text, err, want)
		}
	}
}

func TestSolve(t *testing.T) {
	for text, want := range map[string]string{"u": "17", "4*u + 1": "4", "u + s": "10", "u*u": "None",
		"u + v": "None"} {
		e, err := Parse(text)
		if err != nil {
			t.Fatal(err)
		}
		known := Values{"s": values["s"]}
		if e.Solve(known, 17); known["u"].String() != want {
			t.Errorf("%s = 17 gives u = %v, want %s", text, known["u"], want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for text := range results {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		e, err := Parse(text)
		if err != nil {
			return
		}
		known := Values{}
		e.Solve(known, 12)
		if v, err := e.Eval(known); err == nil && !v.Valid() || e.String() == "" {
			t.Errorf("%q gives no number, or prints as nothing", text)
		}
	})
}
