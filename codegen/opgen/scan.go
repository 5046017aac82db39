package main

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"path/filepath"
	"slices"
	"strings"

	"github.com/aten/aten/dispatch"
)

// An overload is one directive: //aten:KIND SCHEMA [as METHOD].
type overload struct {
	*dispatch.Schema
	kind     kind
	builtOn  string // the kind, as the manual names it
	method   string
	position token.Position
	impl     *implementation
}

// An implementation is the function, or the pointwise variable, below a group of directives.
type implementation struct {
	name       string
	isFunc     bool
	params     []parameter // after the scope
	results    []string    // their types
	functional bool        // some overload of it writes no argument
	used       map[string]bool
}

type parameter struct{ name, goType string }

// A kind says in which slot an overload's kernel goes, and with what.
type kind struct{ slot, needs, traits string }

var kinds = map[string]kind{
	"composite":  {slot: "Composite"},
	"view":       {slot: "Shared"},
	"copy":       {slot: "Shared", traits: "dispatch.CrossesDevices"},
	"pointwise":  {slot: "Shared", needs: "backend.HasPointwise"},
	"arithmetic": {slot: "Shared", needs: "backend.HasPointwise", traits: "dispatch.NumbersAsTensors"},
	"reduce":     {slot: "Shared", needs: "backend.HasReduce"},
	"scan":       {slot: "Shared", needs: "backend.HasScan"},
	"sort":       {slot: "Shared", needs: "backend.HasSort"},
	"scatter":    {slot: "Shared", needs: "backend.HasScatter"},
	"matmul":     {slot: "Shared", needs: "backend.HasMatMul"},
	"conv":       {slot: "Shared", needs: "backend.HasConv | backend.HasMatMul"},
	"attention":  {slot: "Shared", needs: "backend.HasAttention | backend.HasMatMul"},
	"pool":       {slot: "Shared", needs: "backend.HasPool | backend.HasReduce"},
	"softmax":    {slot: "Shared", needs: "backend.HasSoftmax | backend.HasReduce"},
	"norm":       {slot: "Shared", needs: "backend.HasNorm | backend.HasReduce"},
}

// scan returns the overloads declared in a package's files, by name.
func scan(dir string) ([]*overload, error) {
	paths, err := filepath.Glob(filepath.Join(dir, "*.go"))
	if err != nil {
		return nil, err
	}
	var all []*overload
	files := token.NewFileSet()
	for _, path := range paths {
		if strings.HasSuffix(path, "_gen.go") || strings.HasSuffix(path, "_test.go") {
			continue
		}
		source, err := parser.ParseFile(files, path, nil, parser.ParseComments|parser.SkipObjectResolution)
		if err != nil {
			return nil, err
		}
		for _, decl := range source.Decls {
			doc, impl := describe(decl)
			if doc == nil {
				continue
			}
			for _, comment := range doc.List {
				if text, ok := strings.CutPrefix(comment.Text, "//aten:"); ok {
					o := &overload{position: files.Position(comment.Pos()), impl: impl}
					if err := o.parse(text); err != nil {
						return nil, fmt.Errorf("%v: %w", o.position, err)
					}
					all = append(all, o)
				}
			}
		}
	}
	slices.SortFunc(all, func(a, b *overload) int { return strings.Compare(a.FullName(), b.FullName()) })
	return all, nil
}

func describe(decl ast.Decl) (*ast.CommentGroup, *implementation) {
	switch decl := decl.(type) {
	case *ast.GenDecl:
		if decl.Tok == token.VAR {
			return decl.Doc, &implementation{name: decl.Specs[0].(*ast.ValueSpec).Names[0].Name}
		}
	case *ast.FuncDecl:
		impl := &implementation{name: decl.Name.Name, isFunc: true, used: map[string]bool{}}
		if impl.params = fields(decl.Type.Params); len(impl.params) > 0 {
			impl.params = impl.params[1:]
		}
		for _, result := range fields(decl.Type.Results) {
			impl.results = append(impl.results, result.goType)
		}
		return decl.Doc, impl
	}
	return nil, nil
}

func fields(list *ast.FieldList) []parameter {
	if list == nil {
		return nil
	}
	var params []parameter
	for _, field := range list.List {
		goType := strings.ReplaceAll(types.ExprString(field.Type), "tensor.", "")
		if len(field.Names) == 0 {
			params = append(params, parameter{goType: goType})
		}
		for _, name := range field.Names {
			params = append(params, parameter{name.Name, goType})
		}
	}
	return params
}

func (o *overload) parse(directive string) (err error) {
	name, schema, _ := strings.Cut(directive, " ")
	var ok bool
	if o.kind, ok = kinds[name]; !ok {
		return fmt.Errorf("unknown kind %q", name)
	}
	o.builtOn = strings.Replace(name, "arithmetic", "pointwise", 1)
	schema, o.method, _ = strings.Cut(schema, " as ")
	if o.Schema, err = dispatch.ParseSchema("aten::" + schema); err != nil {
		return err
	}
	if o.method == "" {
		o.method = methodName(o.Schema)
	}
	if !slices.ContainsFunc(o.Args, func(a dispatch.Argument) bool { return a.Written }) {
		o.impl.functional = true
	}
	return nil
}
