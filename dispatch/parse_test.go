package dispatch

import (
	"errors"
	"fmt"
	"slices"
	"testing"
)

const sample = `lib::f.out(Tensor(a -> *) x, Tensor?[] i, SymInt[2] pad=0, int[]? dims=[1, -1], float eps=1e-05, ` +
	`str how="a,b", *, ScalarType? dtype=4, MemoryFormat format=contiguous_format, Tensor(b!) out) ` +
	`-> (Tensor(b!) y, Tensor(a)[])`

func TestParseSchema(t *testing.T) {
	s, err := ParseSchema(sample)
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, a := range slices.Concat(s.Args, s.Returns) {
		got = append(got, fmt.Sprint(a.Type, " ", a.Name, "=", a.Default, " ", a.Alias, " ", a.Written, a.KeywordOnly))
	}
	want := []string{
		"Tensor x=nothing a false false", "Tensor?[] i=nothing  false false", "int[2] pad=[0, 0]  false false",
		"int[]? dims=[1, -1]  false false", "float eps=1e-05  false false", `str how="a,b"  false false`,
		"ScalarType? dtype=int64  false true", "MemoryFormat format=contiguous_format  false true",
		"Tensor out=nothing b true true", "Tensor y=nothing b true false", "Tensor[] =nothing a false false",
	}
	if s.FullName() != "lib::f.out" || !slices.Equal(got, want) {
		t.Errorf("got %s with\n%q\nwant\n%q", s.FullName(), got, want)
	}
}

var badSchemas = []string{
	"", "f(Tensor x) -> Tensor", "lib::f(Tensor x)", "lib::f(Tensor) -> ()", "lib::f(Tensor x,) -> ()",
	"lib::f(Matrix x) -> ()", "lib::f(str[] x) -> ()", "lib::f(int x, int x) -> ()", "lib::f(int x=1.5) -> ()",
	"lib::f(int x=None) -> ()", `lib::f(str x="open) -> ()`, "lib::f(int[999] x) -> ()",
	"lib::f(Tensor x) -> Tensor(a!)", "lib::f() -> () ()",
}

func TestBadSchemas(t *testing.T) {
	for _, text := range badSchemas {
		if s, err := ParseSchema(text); !errors.Is(err, ErrSchema) {
			t.Errorf("%q gives %v, %v", text, s, err)
		}
	}
}

func FuzzParseSchema(f *testing.F) {
	for _, text := range append(badSchemas, sample) {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		s, err := ParseSchema(text)
		if err != nil {
			return
		}
		if again, err := ParseSchema(s.String()); err != nil || again.FullName() != s.FullName() {
			t.Errorf("%q parses, and its String gives %v, %v", text, again, err)
		}
	})
}
