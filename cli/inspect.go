package cli

import (
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/aten/aten/pt2"
)

func inspectCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "inspect MODEL.pt2",
		Short: "List a model's inputs, outputs and operators, and what is unsupported",
		Long: `Inspect describes a model that was saved with torch.export.save, without reading its weights.
A size that may vary is a name, such as s0, with its bounds.`,
		Example: "  aten inspect model.pt2\n  aten inspect model.pt2 --json",
		Args:    cobra.ExactArgs(1),
	}
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		info, err := pt2.Inspect(args[0])
		switch {
		case err != nil:
			return err
		case *asJSON:
			return printJSON(cmd.OutOrStdout(), newModelJSON(info))
		}
		return describeModel(cmd.OutOrStdout(), info)
	}
	return cmd
}

// modelJSON is a model, as --json prints it.
type modelJSON struct {
	Torch       string         `json:"torch"`
	WeightBytes int            `json:"weight_bytes"`
	Inputs      []specJSON     `json:"inputs"`
	Outputs     []specJSON     `json:"outputs"`
	State       []string       `json:"state"`
	Extra       []string       `json:"extra_files"`
	Operators   map[string]int `json:"operators"`
	Unsupported []string       `json:"unsupported"`
}

type specJSON struct {
	Name    string    `json:"name"`
	Path    string    `json:"path,omitzero"`
	DType   string    `json:"dtype"`
	Dims    []dimJSON `json:"dims"`
	Written bool      `json:"written,omitzero"`
}

type dimJSON struct {
	Symbol string `json:"symbol,omitzero"`
	Min    int    `json:"min"`
	Max    *int   `json:"max"` // null if there is no bound
}

func newModelJSON(info *pt2.Info) modelJSON {
	return modelJSON{
		Torch: info.Torch, WeightBytes: info.WeightBytes, Operators: info.Operators,
		Inputs: newSpecsJSON(info.Inputs), Outputs: newSpecsJSON(info.Outputs),
		// An empty list is printed as one, and not as null.
		State:       append([]string{}, info.State...),
		Extra:       append([]string{}, slices.Sorted(maps.Keys(info.Extra))...),
		Unsupported: append([]string{}, info.Unsupported...),
	}
}

func newSpecsJSON(specs []pt2.Spec) []specJSON {
	list := make([]specJSON, len(specs))
	for i, s := range specs {
		dims := make([]dimJSON, len(s.Dims))
		for d, dim := range s.Dims {
			if dims[d] = (dimJSON{Symbol: dim.Symbol, Min: dim.Min}); dim.Max != math.MaxInt {
				dims[d].Max = new(dim.Max)
			}
		}
		list[i] = specJSON{Name: s.Name, Path: s.Path, DType: s.DType.String(), Dims: dims, Written: s.Written}
	}
	return list
}

func describeModel(out io.Writer, info *pt2.Info) error {
	w := newTable(out)
	fmt.Fprintf(w, "Exported by PyTorch %s, with %.2f MB of weights.\n",
		escape(info.Torch), float64(info.WeightBytes)/1e6)
	section := func(title string, rows []string) {
		if len(rows) > 0 {
			fmt.Fprintf(w, "\n%s:\n", title)
		}
		for _, row := range rows {
			fmt.Fprintln(w, " ", escape(row))
		}
	}
	section("Inputs", specRows(info.Inputs))
	section("Outputs", specRows(info.Outputs))
	section("State", info.State)
	section("Extra files", slices.Sorted(maps.Keys(info.Extra)))
	var operators []string
	for _, name := range slices.Sorted(maps.Keys(info.Operators)) {
		operators = append(operators, fmt.Sprintf("%s\t%d", name, info.Operators[name]))
	}
	section("Operators", operators)
	section("Unsupported", info.Unsupported)
	if len(info.Unsupported) == 0 {
		fmt.Fprintln(w, "\nEverything is supported.")
	}
	return w.Flush()
}

func specRows(specs []pt2.Spec) []string {
	var rows []string
	for _, s := range specs {
		cells := []string{s.Name, s.Type()}
		if s.Path != "" && s.Path != s.Name {
			cells = append(cells, s.Path)
		}
		if s.Written {
			cells = append(cells, "(changed in place)")
		}
		rows = append(rows, strings.Join(cells, "\t"))
	}
	return rows
}
