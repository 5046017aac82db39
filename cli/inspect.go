package cli

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/aten/aten/pt2"
)

func inspectCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "inspect MODEL.pt2",
		Short: "List a model's inputs, outputs and operators, and what is unsupported",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			info, err := pt2.Inspect(args[0])
			if err != nil {
				return err
			}
			return describeModel(cmd.OutOrStdout(), info)
		},
	}
}

func describeModel(out io.Writer, info *pt2.Info) error {
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintf(w, "Exported by PyTorch %s, with %.1f MB of weights.\n",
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
