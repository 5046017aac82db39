package cli

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/aten/aten"
	"github.com/aten/aten/backend"
	"github.com/aten/aten/expr"
	"github.com/aten/aten/internal/testdevice"
	"github.com/aten/aten/safetensors"
)

// asCommand, in the environment, makes the test binary the aten command with a device "brittle".
const asCommand = "ATEN_TEST_AS_COMMAND"

func TestMain(m *testing.M) {
	if os.Getenv(asCommand) == "" {
		os.Exit(m.Run())
	}
	backend.Register("brittle", func(int) (testdevice.Full, error) {
		return testdevice.Full{Runner: func(job backend.Job) error {
			if j, ok := job.(*backend.Pointwise); ok && j.Program.Uses(expr.Sin) {
				os.Exit(3)
			} else if ok && j.Program.Uses(expr.Tan) {
				select {}
			}
			return testdevice.OnCPU(job)
		}}, nil
	})
	Main()
}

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
		{args: line("ops", "masked_fill.S"), out: `\naten::masked_fill.Scalar +native +native +fallback +ops/fill.go\n$`},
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

func TestCall(t *testing.T) {
	bare := testdevice.Register(t, testdevice.Bare{})
	s := aten.NewScope()
	defer s.Close()
	one, two := filepath.Join(t.TempDir(), "one.safetensors"), filepath.Join(t.TempDir(), "two (2).safetensors")
	x := s.Adopt(aten.FromSlice([]int32{1, 2}))
	if err := errors.Join(safetensors.WriteFile(one, map[string]*aten.Tensor{"x": x}),
		safetensors.WriteFile(two, map[string]*aten.Tensor{"x": x, "y\x1b": x})); err != nil {
		t.Fatal(err)
	}
	prints := func(want string, args ...string) example {
		return example{args: append(line("call"), args...), out: "^" + regexp.QuoteMeta(want) + "\n$"}
	}
	fails := func(want string, args ...string) example {
		return example{args: append(line("call"), args...), out: "^$", fail: regexp.QuoteMeta(want)}
	}
	checkExamples(t, []example{
		prints("tensor([-1,  2])", "aten::masked_fill.Scalar", "[1, 2]", "[true, False]", "-1"),
		prints("tensor([ 3., -4.])", "div", "[7., -7]", "2", "rounding_mode=floor"),
		prints("tensor([4, 6])", "torch.ops.aten.add", "[1, 2]", "(3, 4,)"),
		prints("tensor([2, 3], dtype=torch.int8)", "add.Tensor", "[1, 2]:int8", "1"),
		prints("tensor([nan, -inf, inf], dtype=torch.float16)", "neg", "tensor([nan, inf, -Infinity], dtype=torch.float16)"),
		prints("tensor(-3., dtype=torch.float64)", "neg", "3:double"),
		prints("tensor([3, 7])", "sum", "[[1, 2], [3, 4]]", "[1]"),
		prints("tensor(5)\ntensor(1)", "max.dim", "[1, 5]", "dim=0"),
		prints("tensor([3, 1])", "index", "[[1, 3]]", "[0, [1, 0]]"),
		prints("tensor([1, 2, 3], dtype=torch.int32)", "cat", "["+one+", array([3], dtype=int32)]"),
		prints("tensor([2, 4], dtype=torch.int32)", "add", one, two+":x"),
		prints("tensor([1., 2.])", "clone", "tensor([1., 2.], device='cuda:0', grad_fn=<AddBackward0>)"),
		prints("tensor([1000])", "clone", "[1_000]"),
		prints("tensor([0.5000], dtype=torch.float64)", "clone", "array([0.5])"),
		prints("tensor([nan, -inf, 2., 1.])", "clone", "[float('nan'), -math.inf, np.float32(2), np.True_]"),
		prints("tensor([[1, 2]])", "view", "[1, 2]", "torch.Size([1, 2])"),
		prints("tensor(15.)", "sum", "../npy/testdata/matrix.npy"),
		prints("tensor([65535], dtype=torch.int32)", "clone", "../npy/testdata/edges.npz:u2"),
		prints("0", "sym_numel", "tensor([], size=(0, 3))"),
		prints(`[{"dtype":"float32","shape":[1, 2],"device":"cpu","data":[[0.1,"nan"]]}]`, "clone", "[[0.1, nan]]", "--json"),
		prints(`[{"dtype":"bool","shape":[1],"device":"`+bare+`","data":[true]}]`,
			"--json", "ones", "[1]", "dtype=torch.bool", "--device", bare),
		prints(`[{"dtype":"int64","shape":[2],"device":"meta"}]`, "--json", "--device=meta", "neg", "[1, 2]"),
		fails("fallback is forbidden", "--device", bare, "--no-fallback", "neg", "[1]"),
		fails("no backend is named", "--device", "tpu", "neg", "[1]"),
		fails("aten::masked_fill", "masked_fil"),
		fails("argument self: the lists are ragged", "neg.default", "[[1], [2, 3]]"),
		fails(`"x" is not a number`, "t", "[1, x]"),
		fails("a comma", "t", "[1 2]"),
		fails("not closed", "t", "[1, 2"),
		fails("needs brackets", "ones", "2,3"),
		fails("range(...) is not", "t", "range(3)"),
		fails("were not printed", "t", "[1, ..., 3]"),
		fails("300 cannot be stored as int8", "t", "[300]:int8"),
		fails("1.5 cannot be stored as int64", "t", "[1.5]:long"),
		fails("overflows int64", "t", "[99999999999999999999]"),
		fails("nested more than", "t", strings.Repeat("[", 1000)),
		fails("too many", "t", "[1]", "[2]"),
		fails(`no argument is named "beta"`, "add.Tensor", "[1]", "[2]", "beta=1"),
		fails("no overload of aten::add", "add", "[1]"),
		fails("integer division by zero", "floor_divide", "[1]", "[0]"),
		fails(`"y\x1b"`, "t", two),
	})
}

const onesCase = `{"id": "ID", "op": "aten::ones", "storages": [], "args": [{"list": [{"int": 1}]}], "kwargs": {}, ` +
	`"out": [{"tensor": {"dtype": "float32", "shape": [1], "data": "AACAPw=="}}]}` + "\n"

func TestReplay(t *testing.T) {
	bare := testdevice.Register(t, testdevice.Bare{})
	good := writeFile(t, "good.jsonl", onesCase)
	bad := writeFile(t, "bad.jsonl", onesCase+strings.NewReplacer("ID", `a\u001b\nb`, "ones", "zeros").Replace(onesCase)+
		strings.Replace(onesCase, "ones", "nothing", 1)+"{\n")
	checkExamples(t, []example{
		{args: line("replay", good, filepath.Dir(good)), out: `^2 passed, 0 failed, 0 skipped\n$`},
		{args: line("replay", "--device", bare, good), out: `^1 passed`},
		{args: line("replay", "--device", bare, "--no-fallback", good), out: `forbidden.*\n0 passed, 1 failed`, fail: "^$"},
		{
			args: line("replay", bad), fail: "^$",
			out: `^FAIL a\\x1b\\nb: aten::zeros\(\[1\]\): .* is 0.0, want 1.0.*\nFAIL .*unknown operator.*\n` +
				`FAIL .*line 4.*\n1 passed, 3 failed, 0 skipped\n$`,
		},
		{args: line("replay", "--json", good), out: `^{"failures":\[\],"passed":1,"failed":0,"skipped":0}\n$`},
		{args: line("replay", "--json", bad), out: `^{"failures":\["a\\u001b.*"failed":3,`, fail: "^$"},
		{args: line("replay", "--workers", "0", good), fail: "at least 1"},
		{args: line("replay", good+"x"), out: "^$", fail: "good.jsonlx"},
		{args: line("replay", writeFile(t, "empty.jsonl", "")), fail: "no cases"},
		{args: line("replay", "--device", "tpu", good), out: "^$", fail: "no backend"},
	})
}

func TestParity(t *testing.T) {
	bare, dir := testdevice.Register(t, testdevice.Bare{}), t.TempDir()
	parity := func(args ...string) []string {
		return append(line("parity", "--device", bare, "--rounds", "2", "--out", dir), args...)
	}
	waivers := writeFile(t, "w.json", `[{"ops": "neg", "reason": "not yet"}]`)
	checkExamples(t, []example{
		{args: parity("neg", "t", "--skip", "*.out"),
			out: `(?s)aten::neg +fallback .*aten::t +native .*\n\d+ passed, 0 failed, 0 skipped\n$`},
		{args: parity("neg.default", "--time", "--dtype", "int8"), out: `TIMED CALL\n.*s +\(int8`},
		{args: parity("neg.default", "--json"), out: `^{"device":.*"op":"aten::neg".*"failed":0,"skipped":0}\n$`},
		{args: parity("neg.default", "--no-fallback"), out: `FAIL aten::neg/.*aten.neg.jsonl`, fail: "^$"},
		{args: line("replay", "--device", bare, "--no-fallback", dir), out: `\n0 passed`, fail: "^$"},
		{args: parity("neg.default", "--no-fallback", "--waivers", waivers),
			out: `WAIVER neg.*not yet(?s:.*) 0 failed, [1-9]\d* skipped`},
		{args: parity("ones", "--samples", writeFile(t, "s.jsonl", onesCase)), out: ` 0 failed`},
		{args: parity("--waivers", writeFile(t, "w.json", `[{"op": "neg"}]`)), fail: `unknown field "op"`},
		{args: parity("--waivers", writeFile(t, "w.json", "[]\n[]")), fail: "w.json: line 2: invalid"},
		{args: parity("neg", "--samples", filepath.Join(dir, "aten.neg.jsonl")), fail: "would overwrite the input"},
		{args: parity("ne g"), fail: "none matches"},
	})
}

func TestParityNamesCrashesAndHangs(t *testing.T) {
	if testing.Short() {
		t.Skip("it waits for a hang")
	}
	program, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	command := exec.CommandContext(t.Context(), program, "parity", "--device", "brittle", "--json", "--out", t.TempDir(),
		"--rounds", "2", "--workers", "2", "--timeout", "1s", "cos.default", "sin.default", "tan.default", "tanh.default")
	command.Env = append(os.Environ(), asCommand+"=1")
	out, err := command.Output()
	var report struct {
		Results []struct {
			Op       string
			Passed   int
			Failures []struct{ Call, Reason, File string }
		}
	}
	if command.ProcessState.ExitCode() != 1 || json.Unmarshal(out, &report) != nil || len(report.Results) != 4 {
		t.Fatalf("%v: %s", err, out)
	}
	for i, want := range []string{"", "crashed on brittle: exit status 3", "hung: no answer from brittle in 1s", ""} {
		r := report.Results[i]
		if want == "" && (r.Passed == 0 || r.Failures != nil) ||
			want != "" && (len(r.Failures) != 1 || r.Failures[0].Reason != want ||
				!strings.HasPrefix(r.Failures[0].Call, r.Op+"(") || r.Failures[0].File == "") {
			t.Errorf("got %+v, want %q", r, want)
		}
	}
}

// FuzzTensorLiteral checks that any text is refused or is a tensor, which reads the same once it is printed in full.
func FuzzTensorLiteral(f *testing.F) {
	for _, seed := range []string{
		"[[1, 2.], [nan, -inf]]", "tensor([True], dtype=torch.bool, device='cpu')", "[]", "3:int8", "[1e39]", "((), ())",
		"tensor([], size=(0, 3))", "array([1,], dtype=np.int16)", "[[1], 2]", "tensor(1, size=(2,))",
	} {
		f.Add(seed)
	}
	read := func(text string) (*aten.Tensor, error) {
		l, err := parseLiteral(text)
		if err != nil {
			return nil, err
		}
		return l.toTensor()
	}
	f.Fuzz(func(t *testing.T, text string) {
		x, err := read(text)
		if err != nil {
			return
		}
		defer x.Release()
		if x.Numel() == 0 {
			return
		}
		data, _ := aten.ToBytes(x)
		var printed strings.Builder
		writeNested(&printed, x.DType(), data, x.Sizes())
		y, err := read("tensor(" + printed.String() + ", dtype=" + x.DType().String() + ")")
		if err != nil || y.String() != x.String() {
			t.Errorf("%v was printed as %s, and read as %v, %v", x, &printed, y, err)
		}
		y.Release()
	})
}
