package aten_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/aten/aten"

// layers lists the library's packages, each with those beneath it, from the bottom up.
// A package imports only its own and earlier entries, and the programs and test helpers, which are not listed, none.
var layers = []string{
	"internal/mathx", "internal/wholefile", "tensor", "expr", "internal/idiom", "dispatch", "backend", "scope", "with",
	"internal/lower", "ops", "glsl", "internal/spirv", "api",
	"backend/meta", "backend/cpu", "backend/vulkan", "graph", "",
	"safetensors", "npy", "vision", "gonum", "window",
	"replay", "internal/agree", "mode", "parity", "pt2", "cli",
}

// layerOf returns the position of the longest entry that holds a package, or -1.
func layerOf(pkg string) int {
	path := strings.TrimPrefix(strings.TrimPrefix(pkg, module), "/")
	for {
		if i := slices.Index(layers, path); i >= 0 {
			return i
		}
		slash := strings.LastIndexByte(path, '/')
		if slash < 0 {
			return -1
		}
		path = path[:slash]
	}
}

func goList(t *testing.T, args ...string) []string {
	t.Helper()
	out, err := exec.CommandContext(t.Context(), "go", append([]string{"list"}, args...)...).Output()
	if err != nil {
		t.Fatal(err)
	}
	return strings.Split(strings.TrimSpace(string(out)), "\n")
}

func TestImportsRunOneWay(t *testing.T) {
	for _, line := range goList(t, "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...") {
		fields := strings.Fields(line)
		own := layerOf(fields[0])
		for _, imported := range fields[1:] {
			other := layerOf(imported)
			if own >= 0 && strings.HasPrefix(imported, module) && (other < 0 || other > own) {
				t.Errorf("%s imports %s, which is not beneath it", fields[0], imported)
			}
		}
	}
}

// A program that imports only the root package stays a small static binary.
func TestRootPackageNeedsLittle(t *testing.T) {
	allowed := []string{
		module, "github.com/x448/float16", "golang.org/x/exp", "golang.org/x/sys",
		"github.com/KimMachineGun/automemlimit", "github.com/pbnjay/memory",
	}
	for _, line := range goList(t, "-deps", "-f", "{{with .Module}}{{.Path}} {{$.ImportPath}}{{end}}", ".") {
		if from, pkg, _ := strings.Cut(line, " "); !slices.Contains(allowed, from) || strings.HasSuffix(pkg, "/api") {
			t.Errorf("the root package depends on %s", pkg)
		}
	}
}
