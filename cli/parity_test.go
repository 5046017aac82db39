package cli

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/aten/aten/backend"
	"github.com/aten/aten/expr"
	"github.com/aten/aten/internal/testdevice"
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
	command := exec.CommandContext(t.Context(), program, "parity", "--device", "brittle", "--json",
		"--out", t.TempDir(), "--rounds", "2", "--workers", "2", "--timeout", "1s",
		"cos.default", "sin.default", "tan.default", "tanh.default")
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
