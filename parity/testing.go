package parity

import "testing"

// Test checks a device as [Run] does, and reports every failure to t. Failing cases
// are written to o.Dir or else to the test's artifact folder, which go test -artifacts keeps.
func Test(t testing.TB, device string, o Options) {
	t.Helper()
	if o.Dir == "" {
		o.Dir = t.ArtifactDir()
	}
	report, err := Run(t.Context(), device, o)
	if err != nil {
		t.Fatal(err)
	}
	for _, result := range report.Results {
		for _, f := range result.Failures {
			t.Error(f)
		}
	}
	for _, line := range report.Summary() {
		t.Log(line)
	}
	t.Log(report.Tally())
}
