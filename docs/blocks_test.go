// Package docs_test checks that the Go code in the manual compiles.
//
// A block that has a package clause is a file, and is checked as it is. Any other is a fragment: statements and
// declarations, which need not use their variables or import their packages. A fragment sees the variables in
// [prelude], all that comes before it on its page, and what an invisible comment declares:
//
//	<!-- go: var spirv []byte -->
package docs_test

import (
	"errors"
	"fmt"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const prelude = `var (
	ctx context.Context
	err error
	s *aten.Scope
	x, y, weight, bias, mask *aten.Tensor
	model *pt2.Model
	inputs map[string]*aten.Tensor
)
`

// outside lists the packages that fragments may use besides the module's own.
var outside = strings.Fields(`bytes context errors fmt image io log maps math net/http os slices strings sync testing
	time unsafe gonum.org/v1/gonum/mat`)

var (
	code        = regexp.MustCompile("(?ms)^ *```go\n(.*?)^ *```|<!-- go: ?(.*?)-->")
	clause      = regexp.MustCompile(`(?m)^package \w+`)
	declaration = regexp.MustCompile(`(?m)^(?:import|func|type) (?:.*[({]\n(?s:.*?)^[)}]$|.*)`)
	importLine  = regexp.MustCompile(`(?m)^(?:import |\t)(?:\w+ )?"[\w./-]+"(?: *//.*)?$`)
	// A fragment is not a whole function, and may return anything.
	forgiven = regexp.MustCompile(`and not used|too many return values`)
)

// A checker type-checks pages against the compiled packages.
type checker struct {
	files    *token.FileSet
	imports  string // of all that a fragment may use
	compiled types.Importer
	tagged   map[string]string // the folders of packages behind a build tag, which are not compiled
}

func goList(t *testing.T, args ...string) map[string]string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "go", append([]string{"list"}, args...)...)
	cmd.Dir, cmd.Stderr = "..", t.Output()
	out, err := cmd.Output()
	if err != nil {
		t.Fatal(err)
	}
	values := map[string]string{}
	for line := range strings.Lines(string(out)) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), " ")
		values[key] = value
	}
	return values
}

func newChecker(t *testing.T) *checker {
	c := &checker{files: token.NewFileSet(), tagged: map[string]string{}}
	usable, private := slices.Clone(outside), regexp.MustCompile(`/(internal|examples)/|^$`)
	const libraries = `{{if ne .Name "main"}}{{.ImportPath}} {{.Dir}}{{end}}`
	for pkg, dir := range goList(t, "-tags=window", "-f", libraries, "./...") {
		if name := path.Base(pkg); name == "window" {
			c.tagged[pkg] = dir
			c.imports += fmt.Sprintf("import %q\n", pkg)
		} else if name != "docs" && !private.MatchString(pkg) {
			usable = append(usable, pkg)
		}
	}
	for _, pkg := range usable {
		c.imports += fmt.Sprintf("import %q\n", pkg)
	}
	usable = append(usable, "embed", "flag", "image/jpeg", "image/png") // for blocks that import them
	exports := goList(t, append([]string{"-export", "-deps", "-f", "{{.ImportPath}} {{.Export}}"}, usable...)...)
	c.compiled = importer.ForCompiler(c.files, "gc", func(pkg string) (io.ReadCloser, error) {
		return os.Open(exports[pkg])
	})
	return c
}

// Import reads the declarations of a tagged package from its source, since compiling it needs C libraries.
func (c *checker) Import(pkg string) (*types.Package, error) {
	dir, ok := c.tagged[pkg]
	if !ok {
		return c.compiled.Import(pkg)
	}
	file, err := parser.ParseFile(c.files, filepath.Join(dir, path.Base(pkg)+".go"), nil, 0)
	if err != nil {
		return nil, err
	}
	config := types.Config{Importer: c.compiled, IgnoreFuncBodies: true, Error: func(error) {}}
	declared, _ := config.Check(pkg, c.files, []*ast.File{file}, nil) // its private parts need the missing imports
	return declared, nil
}

// page returns the errors in the code of a Markdown page.
func (c *checker) page(name, text string) error {
	var failures []error
	var declarations, body string
	depth := 0
	for _, at := range code.FindAllStringSubmatchIndex(text, -1) {
		start, end := max(at[2], at[4]), max(at[3], at[5])
		block := text[start:end]
		lineOf := func(offset int) string {
			return fmt.Sprintf("\n//line %s:%d\n", name, 1+strings.Count(text[:start+offset], "\n"))
		}
		if clause.MatchString(block) {
			failures = append(failures, c.file(lineOf(0)+block, false))
			continue
		}
		for _, span := range declaration.FindAllStringIndex(block, -1) {
			if found := block[span[0]:span[1]]; !strings.HasPrefix(found, "import") {
				declarations += lineOf(span[0]) + found
			} else {
				paths := strings.ReplaceAll(strings.Join(importLine.FindAllString(found, -1), "\n"), "import ", "")
				failures = append(failures, c.file("package p"+lineOf(span[0])+"import ("+paths+"\n)", true))
			}
		}
		blank := func(found string) string { return strings.Repeat("\n", strings.Count(found, "\n")) }
		body += "\n{" + lineOf(0) + declaration.ReplaceAllStringFunc(block, blank)
		depth++
	}
	body = "\nfunc _() {" + body + strings.Repeat("\n}", depth+1)
	source := "package p\n" + c.imports + prelude + declarations + body
	return errors.Join(append(failures, c.file(source, true))...)
}

func (c *checker) file(source string, fragment bool) error {
	file, err := parser.ParseFile(c.files, "", source, 0)
	if err != nil {
		return err
	}
	var failures []error
	config := types.Config{Importer: c, Error: func(err error) {
		if !fragment || !forgiven.MatchString(err.Error()) {
			failures = append(failures, err)
		}
	}}
	_, _ = config.Check("p", c.files, []*ast.File{file}, nil) // it returns the first of the failures
	return errors.Join(failures...)
}

func TestCodeBlocksCompile(t *testing.T) {
	if testing.Short() {
		t.Skip("it compiles every package")
	}
	c := newChecker(t)
	for _, pattern := range []string{"../*.md", "*.md", "../examples/*/*.md"} {
		pages, _ := filepath.Glob(pattern) // the patterns are well formed
		for _, name := range pages {
			text, err := os.ReadFile(name)
			if err == nil {
				err = c.page(name, string(text))
			}
			if err != nil {
				t.Error(err)
			}
		}
	}

	for block, want := range map[string]string{
		"s.NoSuchOperator(x)":                    "page.md:2: s.NoSuchOperator undefined",
		"func f() {\n\ts.Add(x, 1)\n}":           "page.md:3: cannot use 1",
		"aten.To(unknown, \"cpu\")":              "undefined: unknown",
		"import _ \"example.com/absent\"":        "could not import",
		"package main\n\nfunc main() { n := 1 }": "declared and not used",
	} {
		if err := c.page("page.md", "```go\n"+block+"\n```\n"); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%q: got %v, want %q", block, err, want)
		}
	}
}
