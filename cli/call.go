package cli

import (
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/aten/aten"
	"github.com/aten/aten/dispatch"
	"github.com/aten/aten/tensor"
)

func callCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "call [--device D] OP ARG...",
		Short: "Call one operator and print its results",
		Long: `Call runs one operator. OP may leave out "aten::", and also the overload, which the arguments then choose.

Arguments go by position or as NAME=VALUE, written as in JSON or Python. A tensor is any of:

  [[1, 2], [3, 4]]                      int64; float32 if any number has a point; bool for True and False
  [1, 2]:float16                        with a dtype
  tensor([1., nan], dtype=torch.half)   as Python prints it
  x.safetensors, x.safetensors:NAME     the only tensor in a file, or one by name

Tensors are moved to the device, and factories make theirs there.`,
		Example: `  aten call aten::masked_fill.Scalar '[[1, 2], [3, 4]]' '[true, false]' -1
  aten call --device vulkan div '[7., -7.]' 2 rounding_mode=floor
  aten call --json zeros '[2, 3]' dtype=int64`,
		Args:              cobra.MinimumNArgs(1),
		ValidArgsFunction: completeOperator,
	}
	cmd.Flags().SetInterspersed(false) // -1 is an argument
	device, noFallback, asJSON := deviceFlag(cmd), noFallbackFlag(cmd), jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		words, err := takeFlags(cmd, args)
		if err != nil {
			return err
		}
		if help, _ := cmd.Flags().GetBool("help"); help {
			return cmd.Help()
		}
		s, err := newScope(*device, *noFallback)
		if err != nil {
			return err
		}
		defer s.Close()
		op, values, err := (&caller{s, *device}).resolve(words[0], words[1:])
		if err != nil {
			return err
		}
		results, err := s.Call(op.Name(), values...)
		if err != nil {
			return err
		}
		if n := s.Fallbacks(); n > 0 {
			fmt.Fprintf(cmd.ErrOrStderr(), "aten: uses of the CPU fallback: %d\n", n)
		}
		return printResults(cmd.OutOrStdout(), results, *asJSON)
	}
	return cmd
}

// takeFlags parses the long flags among args, and returns the rest.
func takeFlags(cmd *cobra.Command, args []string) (words []string, err error) {
	words, args = []string{args[0]}, args[1:]
	for len(args) > 0 {
		if !strings.HasPrefix(args[0], "--") && args[0] != "-h" {
			words, args = append(words, args[0]), args[1:]
			continue
		}
		n := 1
		if flag := cmd.Flags().Lookup(strings.TrimPrefix(args[0], "--")); flag != nil && flag.NoOptDefVal == "" {
			n = min(2, len(args))
		}
		if err := cmd.Flags().Parse(args[:n]); err != nil {
			return nil, err
		}
		args = args[n:]
	}
	return words, nil
}

// A caller turns the words of a command line into arguments on one device.
type caller struct {
	scope  *aten.Scope
	device string
}

// resolve returns the overload that name and words stand for, and its arguments.
func (c *caller) resolve(name string, words []string) (*aten.Operator, []any, error) {
	if !strings.Contains(name, "::") {
		name = "aten::" + strings.TrimPrefix(strings.TrimPrefix(name, "torch.ops."), "aten.")
	}
	overloads := slices.DeleteFunc(aten.Operators(), func(op *aten.Operator) bool { return op.Schema().Name != name })
	if len(overloads) < 2 {
		if len(overloads) == 1 {
			name = overloads[0].Name()
		}
		op, err := aten.Lookup(name)
		if err != nil {
			return nil, nil, err
		}
		args, err := c.arguments(op, words)
		return op, args, err
	}
	var reasons []error
	for _, op := range overloads {
		args, err := c.arguments(op, words)
		if err == nil {
			if chosen, err := aten.Resolve(name, args...); err == nil {
				return chosen, args, nil
			}
			err = fmt.Errorf("they do not fit %v", op.Schema())
		}
		reasons = append(reasons, fmt.Errorf("\t%w", err))
	}
	return nil, nil, fmt.Errorf("no overload of %s takes these arguments:\n%w", name, errors.Join(reasons...))
}

var keyword = regexp.MustCompile(`(?s)^([A-Za-z_]\w*)=(.*)$`)

// arguments reads words by the types in op's schema.
func (c *caller) arguments(op *aten.Operator, words []string) ([]any, error) {
	schema := op.Schema()
	var args []any
	placed := false // whether some argument says which device the call is on
	for at, word := range words {
		match := keyword.FindStringSubmatch(word)
		if match != nil {
			at, word = schema.Index(match[1]), match[2]
		}
		if at < 0 {
			return nil, fmt.Errorf("%w: there is no %q in %v", aten.ErrArgument, match[1], schema)
		} else if at >= len(schema.Args) {
			return nil, fmt.Errorf("%w: %d are too many for %v", aten.ErrArgument, len(words), schema)
		}
		param := schema.Args[at]
		value, err := c.value(word, param.Type, op.Traits()&dispatch.NumbersAsTensors != 0 && at > 0)
		if err != nil {
			return nil, &aten.Error{Op: op.Name(), Arg: param.Name, Err: err}
		}
		placed = placed || param.Type.Elem == "Tensor" && !value.IsNone() || param.Type.Elem == "Device"
		if match != nil {
			args = append(args, aten.Kw(param.Name, value))
		} else {
			args = append(args, value)
		}
	}
	if !placed && schema.Index("device") >= 0 {
		args = append(args, aten.Kw("device", c.device))
	}
	return args, nil
}

// value reads one argument. With numbers, a plain number that stands for a tensor stays a number.
func (c *caller) value(word string, t dispatch.Type, numbers bool) (aten.Value, error) {
	switch {
	case t.Optional && (literal{word: word}).isNone():
		return aten.Value{}, nil
	case t.Kind() == dispatch.KindTensor && isTensorFile(word):
		return c.tensor(literal{word: word})
	case slices.Contains([]string{"ScalarType", "Layout", "MemoryFormat"}, t.Elem):
		return dispatch.String(strings.TrimPrefix(word, "torch.")), nil
	case t.Elem == "str" || t.Elem == "Device":
		return dispatch.String(strings.Trim(word, `'"`)), nil
	}
	l, err := parseLiteral(word)
	switch {
	case err != nil:
		return aten.Value{}, err
	case t.Kind() == dispatch.KindTensor && (!numbers || l.tensor || !l.isNumber()):
		return c.tensor(l)
	case t.Kind() == dispatch.KindGenerator:
		seed, err := strconv.ParseUint(l.word, 10, 64)
		if err != nil {
			return aten.Value{}, fmt.Errorf("a generator is given by its seed: %w", err)
		}
		return dispatch.Generator(tensor.NewGenerator(seed)), nil
	case l.tensor:
		return aten.Value{}, fmt.Errorf("want %v, got a tensor", t)
	case l.items == nil || !t.List:
		n, err := l.number()
		return dispatch.Scalar(n), err
	}
	items := make([]aten.Value, len(l.items))
	for i, item := range l.items {
		if t.Elem != "Tensor" {
			var n aten.Scalar
			n, err = item.number()
			items[i] = dispatch.Scalar(n)
		} else if !item.isNone() {
			items[i], err = c.tensor(item)
		}
		if err != nil {
			return aten.Value{}, fmt.Errorf("item %d: %w", i, err)
		}
	}
	return dispatch.ValueOf(items), nil
}

func (c *caller) tensor(l literal) (aten.Value, error) {
	load := l.toTensor
	if isTensorFile(l.word) {
		load = func() (*aten.Tensor, error) { return loadTensor(l.word) }
	}
	t, err := load()
	if err != nil {
		return aten.Value{}, err
	}
	defer t.Release()
	moved, err := aten.To(t, c.device)
	if err != nil {
		return aten.Value{}, err
	}
	return dispatch.Tensor(c.scope.Adopt(moved, nil)), nil
}

func printResults(out io.Writer, results []aten.Value, asJSON bool) error {
	var text []string
	for _, r := range results {
		var items []string
		for t := range r.EachTensor {
			item, err := formatTensor(t, asJSON)
			if err != nil {
				return err
			}
			items = append(items, item)
		}
		switch {
		case r.Kind() == dispatch.KindTensors && asJSON:
			items = []string{"[" + strings.Join(items, ",") + "]"}
		case r.Kind() == dispatch.KindTensor || r.Kind() == dispatch.KindTensors:
		case !asJSON:
			items = []string{r.String()}
		case r.Scalar().Valid():
			items = []string{scalarJSON(r.Scalar(), aten.Float64)}
		case r.Kind() == dispatch.KindInts:
			items = []string{r.String()}
		default:
			items = []string{strconv.Quote(strings.Trim(r.String(), `"`))}
		}
		text = append(text, items...)
	}
	if asJSON {
		text = []string{"[" + strings.Join(text, ",") + "]"}
	}
	for _, line := range text {
		if _, err := fmt.Fprintln(out, line); err != nil {
			return err
		}
	}
	return nil
}

// formatTensor returns t as PyTorch prints it, or as a JSON object with all of its elements.
func formatTensor(t *aten.Tensor, asJSON bool) (string, error) {
	if err := aten.Synchronize(t.Device().String()); err != nil || !asJSON {
		return fmt.Sprint(t), err
	}
	var text strings.Builder
	fmt.Fprintf(&text, `{"dtype":"%v","shape":%v,"device":"%v"`, t.DType(), dispatch.Ints(t.Sizes()), t.Device())
	switch data, err := aten.ToBytes(t); {
	case err != nil && t.Device().String() != "meta":
		return "", err
	case err == nil && t.Numel() == 0:
		text.WriteString(`,"data":[]`)
	case err == nil:
		text.WriteString(`,"data":`)
		writeNested(&text, t.DType(), data, t.Sizes())
	}
	return text.String() + "}", nil
}

// writeNested writes row-major data, which is not empty, as JSON arrays.
func writeNested(text *strings.Builder, dtype aten.DType, data []byte, sizes []int) {
	if len(sizes) == 0 {
		text.WriteString(scalarJSON(dtype.Load(data, 0), dtype))
		return
	}
	separator := "["
	for row := range slices.Chunk(data, len(data)/sizes[0]) {
		text.WriteString(separator)
		writeNested(text, dtype, row, sizes[1:])
		separator = ","
	}
	text.WriteString("]")
}

// scalarJSON returns a value of dtype in few digits. JSON has no NaN or infinity, so those are strings.
func scalarJSON(s aten.Scalar, dtype aten.DType) string {
	switch f := s.Float(); {
	case math.IsNaN(f) || math.IsInf(f, 0):
		return strconv.Quote(s.String())
	case dtype.Wide() == aten.Float32:
		short, _ := strconv.ParseFloat(strconv.FormatFloat(f, 'g', -1, 32), 64)
		return tensor.FloatScalar(short).String()
	}
	return strings.ToLower(s.String())
}
