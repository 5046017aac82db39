package main

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/aten/aten/dispatch"
)

// A mapping is how a schema's type appears in Go: its type, and the name of its Value's constructor.
type mapping struct{ goType, value string }

var mappings = map[dispatch.Kind]mapping{
	dispatch.KindTensor:       {"*tensor.Tensor", "Tensor"},
	dispatch.KindInt:          {"int", "Int"},
	dispatch.KindFloat:        {"float64", "Float"},
	dispatch.KindBool:         {"bool", "Bool"},
	dispatch.KindString:       {"string", "String"},
	dispatch.KindDevice:       {"string", "String"},
	dispatch.KindDType:        {"tensor.DType", "DType"},
	dispatch.KindMemoryFormat: {"tensor.MemoryFormat", "MemoryFormat"},
	dispatch.KindGenerator:    {"*tensor.Generator", "Generator"},
	dispatch.KindTensors:      {"[]*tensor.Tensor", "Tensors"},
	dispatch.KindInts:         {"[]int", "Ints"},
	dispatch.KindFloats:       {"[]float64", "Floats"},
	dispatch.KindBools:        {"[]bool", "Bools"},
}

// parameterOf returns the Go type of a required argument, and the expression that makes a Value of it.
func parameterOf(t dispatch.Type, name string) (goType, value string) {
	m := mappings[t.Kind()]
	switch {
	case t.Elem == "Scalar":
		return "Number", "dispatch.ValueOf(" + name + ")"
	case t.Optional && t.List:
		return m.goType, fmt.Sprintf("optionalList(%s, dispatch.%s)", name, m.value)
	case t.Optional && !strings.Contains(m.goType, "tensor."):
		return "*" + m.goType, fmt.Sprintf("optional(%s, dispatch.%s)", name, m.value)
	}
	return m.goType, fmt.Sprintf("dispatch.%s(%s)", m.value, name)
}

func writeMethods(f *file, overloads []*overload) error {
	f.header("scope", "dispatch", "tensor")
	taken := map[string]*overload{}
	for _, o := range overloads {
		if other := taken[o.method]; other != nil {
			return fmt.Errorf("%v: %s and %s are both spelled %s; end one directive with \"as Name\"",
				o.position, o.FullName(), other.FullName(), o.method)
		}
		taken[o.method] = o
		writeMethod(f, o)
	}
	return nil
}

func writeMethod(f *file, o *overload) {
	var params, values, options, types, results []string
	for _, a := range o.Args {
		if a.HasDefault() {
			values = append(values, "dispatch.Omitted")
			if !slices.Contains(noOptions, a.Name) {
				options = append(options, "with."+optionName(a))
			}
			continue
		}
		goType, value := parameterOf(a.Type, paramName(a.Name))
		params, values = append(params, paramName(a.Name)+" "+goType), append(values, value)
	}
	for len(values) > 0 && values[len(values)-1] == "dispatch.Omitted" {
		values = values[:len(values)-1]
	}
	for i, r := range o.Returns {
		m := mappings[r.Type.Kind()]
		if r.Type.Elem == "Scalar" {
			m = mapping{"tensor.Scalar", "Scalar"}
		}
		types, results = append(types, m.goType), append(results, fmt.Sprintf("r[%d].%s()", i, m.value))
	}

	f.printf("var op%s = define(%q, %s)\n\n", o.method, o.String(), cmp.Or(o.kind.traits, "0"))
	f.printf("// %s calls\n//\n//\t%v\n", o.method, o.Schema)
	given := "nil"
	if len(options) > 0 {
		f.printf("//\n// Options: %s.\n", strings.Join(options, ", "))
		params, given = append(params, "options ...dispatch.Keyword"), "options"
	}
	f.printf("func (s *Scope) %s(%s) (%s) {\n", o.method, strings.Join(params, ", "), strings.Join(types, ", "))
	call := fmt.Sprintf("s.call(op%s, %s)", o.method, strings.Join(append([]string{given}, values...), ", "))
	if len(results) == 0 {
		f.printf("%s\n}\n\n", call)
	} else {
		f.printf("r := %s\nreturn %s\n}\n\n", call, strings.Join(results, ", "))
	}
}

// noOptions are arguments that change nothing here, and so get no option.
var noOptions = []string{
	"layout", "pin_memory", "non_blocking", "cudnn_enable", "cudnn_enabled", "implicit",
	"sparse", "sparse_grad", "scale_grad_by_freq",
}

// optionName spells an argument as an option. A name that is sometimes a number is marked where it is a tensor.
func optionName(a dispatch.Argument) string {
	if a.Type.Elem == "Tensor" && (a.Name == "min" || a.Name == "max") {
		return exported(a.Name) + "Tensor"
	}
	return exported(a.Name)
}

func writeOptions(f *file, overloads []*overload) error {
	f.header("with", "dispatch", "scope", "tensor")
	type option struct {
		argument string
		kinds    map[dispatch.Kind]bool
		scalar   bool
	}
	options := map[string]*option{}
	for _, o := range overloads {
		for _, a := range o.Args {
			if !a.HasDefault() || slices.Contains(noOptions, a.Name) {
				continue
			}
			name := optionName(a)
			if options[name] == nil {
				options[name] = &option{argument: a.Name, kinds: map[dispatch.Kind]bool{}}
			}
			options[name].kinds[a.Type.Kind()] = true
			options[name].scalar = options[name].scalar || a.Type.Elem == "Scalar"
		}
	}
	for _, name := range slices.Sorted(maps.Keys(options)) {
		o := options[name]
		kinds := slices.Sorted(maps.Keys(o.kinds))
		m := mappings[kinds[0]]
		param, value := "v "+m.goType, "dispatch."+m.value+"(v)"
		switch {
		case o.kinds[dispatch.KindInts] && !o.kinds[dispatch.KindFloat]:
			param, value = "v ...int", "ints(v)"
		case o.scalar, len(kinds) > 1:
			param, value = "v scope.Number", "dispatch.ValueOf(v)"
		}
		f.printf("// %s sets the argument %s.\n", name, o.argument)
		f.printf("func %s(%s) dispatch.Keyword { return dispatch.Keyword{Name: %q, Value: %s} }\n\n",
			name, param, o.argument, value)
	}
	return nil
}
