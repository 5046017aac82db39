package cli

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/aten/aten"
	"github.com/aten/aten/dispatch"
	"github.com/aten/aten/tensor"
)

// printResults prints each result of a call on a line of its own, or all as one JSON array.
func printResults(out io.Writer, results []aten.Value, asJSON bool) error {
	var lines []string
	for _, r := range results {
		items, err := formatResult(r, asJSON)
		if err != nil {
			return err
		}
		lines = append(lines, items...)
	}
	if asJSON {
		lines = []string{jsonArray(lines)}
	}
	for _, line := range lines {
		if _, err := fmt.Fprintln(out, line); err != nil {
			return err
		}
	}
	return nil
}

func jsonArray(items []string) string { return "[" + strings.Join(items, ",") + "]" }

// formatResult returns one text, or for people a text for each tensor of a list.
func formatResult(r aten.Value, asJSON bool) ([]string, error) {
	switch kind := r.Kind(); {
	case kind == dispatch.KindTensor || kind == dispatch.KindTensors:
	case !asJSON || kind == dispatch.KindInts:
		return []string{r.String()}, nil
	case r.Scalar().Valid():
		return []string{scalarJSON(r.Scalar(), aten.Float64)}, nil
	default:
		return []string{strconv.Quote(strings.Trim(r.String(), `"`))}, nil
	}
	var items []string
	for t := range r.EachTensor {
		item, err := formatTensor(t, asJSON)
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	if asJSON && r.Kind() == dispatch.KindTensors {
		items = []string{jsonArray(items)}
	}
	return items, nil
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
