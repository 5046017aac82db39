package main

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/aten/aten/dispatch"
)

// readers has, for each type of parameter, how to read it from a Value, and what stands for an absent argument.
var readers = map[string]struct{ read, zero string }{
	"*Tensor":        {"%s.Tensor()", "nil"},
	"[]*Tensor":      {"%s.Tensors()", "nil"},
	"Scalar":         {"%s.Scalar()", "Scalar{}"},
	"DType":          {"%s.DType()", "0"},
	"MemoryFormat":   {"%s.MemoryFormat()", "0"},
	"*Generator":     {"%s.Generator()", "nil"},
	"int":            {"%s.Int()", "0"},
	"float64":        {"%s.Float()", "0"},
	"bool":           {"%s.Bool()", "false"},
	"string":         {"%s.Str()", `""`},
	"[]int":          {"intList(%s)", "nil"},
	"[]float64":      {"%s.Floats()", "nil"},
	"[]bool":         {"%s.Bools()", "nil"},
	"*int":           {"optional(%[1]s, %[1]s.Int())", "nil"},
	"*float64":       {"optional(%[1]s, %[1]s.Float())", "nil"},
	"*bool":          {"optional(%[1]s, %[1]s.Bool())", "nil"},
	"*string":        {"optional(%[1]s, %[1]s.Str())", "nil"},
	"*Device":        {"optional(%[1]s, %[1]s.Device())", "nil"},
	"dispatch.Value": {"%s", "dispatch.Value{}"},
}

var writers = map[string]string{
	"*Tensor": "Tensor", "[]*Tensor": "Tensors", "Scalar": "Scalar", "int": "Int", "[]int": "Ints",
	"float64": "Float", "bool": "Bool",
}

func writeTable(f *file, overloads []*overload) error {
	f.header("ops", "backend", "dispatch")
	f.printf("func table() []entry {\nreturn []entry{\n")
	for _, o := range overloads {
		f.printf("{%q, dispatch.%s, %s, %q, ", o.FullName(), o.kind.slot, cmp.Or(o.kind.needs, "0"),
			filepath.ToSlash(o.position.Filename))
		if !o.impl.isFunc {
			f.printf("%s.kernel(%q)},\n", o.impl.name, o.FullName())
			continue
		}
		f.printf("func(c *dispatch.Call) error {\n")
		if err := writeAdapter(f, o); err != nil {
			return fmt.Errorf("%v: %s: %w", o.position, o.FullName(), err)
		}
		f.printf("return nil\n}},\n")
	}
	f.printf("}\n}\n")
	for _, o := range overloads {
		for _, p := range o.impl.params {
			if !o.impl.used[p.name] {
				return fmt.Errorf("%v: no schema of %s has an argument for its parameter %s",
					o.position, o.impl.name, p.name)
			}
		}
	}
	return nil
}

// writeAdapter writes the statements that call o's function with a Call's arguments, and store its results.
func writeAdapter(f *file, o *overload) error {
	args, taken := []string{"s"}, make([]bool, len(o.Args))
	for n, p := range o.impl.params {
		reader, ok := readers[p.goType]
		if !ok {
			return fmt.Errorf("parameter %s has the unsupported type %s", p.name, p.goType)
		}
		i := slices.IndexFunc(o.Args, func(a dispatch.Argument) bool { return sameName(p.name, a.Name) })
		if n == 0 && i < 0 && p.goType == "*Tensor" {
			i = 0 // self and input are one thing
		}
		if i < 0 {
			args = append(args, reader.zero)
			continue
		}
		args = append(args, fmt.Sprintf(reader.read, fmt.Sprintf("c.Args[%d]", i)))
		taken[i], o.impl.used[p.name] = true, true
	}
	for i, a := range o.Args {
		if !taken[i] && !a.IsOut() && !slices.Contains(noOptions, a.Name) {
			return fmt.Errorf("%s has no parameter for the argument %s", o.impl.name, a.Name)
		}
	}
	if len(o.impl.results) < len(o.Returns) {
		return fmt.Errorf("%s has too few results", o.impl.name)
	}

	names := slices.Repeat([]string{"_"}, len(o.impl.results))
	var stores []string
	for i, r := range o.Returns {
		at := slices.IndexFunc(o.Args, func(a dispatch.Argument) bool {
			return r.Written && a.Written && a.Alias == r.Alias
		})
		switch names[i] = fmt.Sprint("r", i); {
		case at < 0:
			stores = append(stores, fmt.Sprintf("c.Results[%d] = dispatch.%s(r%[1]d)", i, writers[o.impl.results[i]]))
		case !taken[at]:
			stores = append(stores, fmt.Sprintf("storeOut(s, c.Args[%d].Tensor(), r%d)", at, i))
		case !o.Args[at].IsOut() && o.impl.functional:
			stores = append(stores, fmt.Sprintf("storeInPlace(s, c.Args[%d].Tensor(), r%d)", at, i))
		default:
			names[i] = "_"
		}
	}
	f.printf("s := begin(c)\n")
	if len(stores) > 0 {
		f.printf("%s := ", strings.Join(names, ", "))
	}
	f.printf("%s(%s)\n", o.impl.name, strings.Join(args, ", "))
	for _, store := range stores {
		f.printf("%s\n", store)
	}
	return nil
}
