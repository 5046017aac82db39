package cli

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/aten/aten/internal/testdevice"
)

const onesCase = `{"id": "ID", "op": "aten::ones", "storages": [], "args": [{"list": [{"int": 1}]}], "kwargs": {}, ` +
	`"out": [{"tensor": {"dtype": "float32", "shape": [1], "data": "AACAPw=="}}]}` + "\n"

func TestReplay(t *testing.T) {
	bare := testdevice.Register(t, testdevice.Bare{})
	good := writeFile(t, "good.jsonl", onesCase)
	wrong := strings.NewReplacer("ID", `a\u001b\nb`, "ones", "zeros").Replace(onesCase)
	bad := writeFile(t, "bad.jsonl", onesCase+wrong+strings.Replace(onesCase, "ones", "nothing", 1)+"{\n")
	checkExamples(t, []example{
		{args: line("replay", good, filepath.Dir(good)), out: `^2 passed, 0 failed, 0 skipped\n$`},
		{args: line("replay", "--device", bare, good), out: `^1 passed`},
		{args: line("replay", "--device", bare, "--no-fallback", good),
			out: `forbidden.*\n0 passed, 1 failed`, fail: "^$"},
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
