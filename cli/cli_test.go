package cli

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/aten/aten"
	"github.com/aten/aten/internal/testdevice"
)

// An example is a command line, and a pattern for its standard output or, if it must fail, its standard error.
type example struct {
	args      []string
	out, fail string
}

func line(args ...string) []string { return args }

func checkExamples(t *testing.T, examples []example) {
	t.Helper()
	for _, e := range examples {
		var stdout, stderr bytes.Buffer
		status := Run(t.Context(), e.args, &stdout, &stderr)
		if (status != 0) != (e.fail != "") || !regexp.MustCompile(e.out).Match(stdout.Bytes()) ||
			!regexp.MustCompile(e.fail).Match(stderr.Bytes()) {
			t.Errorf("aten %q: status %d\n%s%s\nwant %q and %q", e.args, status, &stdout, &stderr, e.out, e.fail)
		}
	}
}

func writeFile(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestListings(t *testing.T) {
	bare := testdevice.Register(t, testdevice.Bare{})
	remove, err := aten.Register("aten::neg", bare, func(_ *aten.Scope, x *aten.Tensor) *aten.Tensor { return x })
	if err != nil {
		t.Fatal(err)
	}
	defer remove()
	checkExamples(t, []example{
		{args: line("--version"), out: `^aten version \S+\n$`},
		{args: line("devices"), out: `(?s)^cpu .*primitives: pointwise.*` + bare + `.*primitives: none`},
		{args: line("devices", "--json"), out: `^\[{"name":"cpu",.*"primitives":\["pointwise",`},
		{args: line("ops", "masked_fill.S"),
			out: `\naten::masked_fill.Scalar +native +native +fallback +ops/fill.go\n$`},
		{args: line("ops", "ne?", "--schema"),
			out: `aten::neg +native +native +native .*` + bare + `: cli/cli_test.go:\d+ +aten::neg\(Tensor`},
		{args: line("ops", "--json", "aten::dropout"), out: `"served":"composite"`},
		{args: line("ops", "zzz"), out: `^$`, fail: "no operator matches"},
		{args: line("__complete", "call", "masked_fill.S"), out: `^masked_fill.Scalar\n`},
		{args: line("__complete", "call", "--device", ""), out: `^cpu\t`},
		{args: line("frobnicate"), fail: "unknown command"},
		{args: line("devices", "--wat"), fail: "unknown flag"},
	})
}
