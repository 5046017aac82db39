package api_test

import (
	"bytes"
	"cmp"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/aten/aten/api"
)

func TestPipelineCacheSurvivesTrouble(t *testing.T) {
	dir := t.TempDir()
	run := func(dir string) {
		d := open(t, func(o *api.Options) { o.CacheDir = dir })
		check(t, cmp.Or(exercise(d, 1), d.Close()), nil)
	}
	run(dir)
	files := must(filepath.Glob(filepath.Join(dir, "*")))
	if len(files) != 1 {
		t.Fatalf("the cache is %v", files)
	}
	damaged := must(os.ReadFile(files[0]))
	damaged[len(damaged)-1]++
	check(t, os.WriteFile(files[0], damaged, 0o600), nil)
	if run(dir); bytes.Equal(must(os.ReadFile(files[0])), damaged) {
		t.Error("the damaged cache was not replaced")
	}
	run(dir)
	run(filepath.Join(files[0], "cannot be a folder"))
}

func TestPipelineCacheThatTheDriverRefuses(t *testing.T) {
	dir := t.TempDir()
	first := open(t, func(o *api.Options) { o.CacheDir = dir })
	check(t, cmp.Or(exercise(first, 1), first.Close()), nil)

	var refused atomic.Bool
	second := open(t, func(o *api.Options) {
		o.CacheDir = dir
		o.Intercept = func(command string, _ bool) api.Fault {
			if command == "vkCreatePipelineCache" && !refused.Swap(true) {
				return api.FaultUnknown
			}
			return api.NoFault
		}
	})
	check(t, exercise(second, 1), nil)
}
