package cli

import (
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/aten/aten"
	"github.com/aten/aten/backend"
	"github.com/aten/aten/dispatch"
)

// An opRow is one overload, as --json prints it.
type opRow struct {
	Name     string    `json:"name"`
	Schema   string    `json:"schema"`
	Backends []service `json:"backends"`
}

// A service is the first kernel that one backend tries for an overload.
type service struct {
	Backend string `json:"backend"`
	Served  string `json:"served"`
	Slot    string `json:"slot,omitzero"`
	Site    string `json:"site,omitzero"`
}

func opsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "ops [PATTERN]",
		Short: "List the operators and how each backend serves them",
		Long: `Ops prints a row for each overload whose name contains PATTERN, or matches it if it has a * or a ?.

  native     the backend runs it, with its own kernel or a shared one over its primitives
  composite  it is made of other operators
  fallback   it is copied to the CPU and back, or goes to the backend's own fallback
  none       it is an error

The last column says where the kernels were registered. A backend may still decline particular
arguments: 'aten parity' counts those calls.`,
		Example:           "  aten ops masked_fill\n  aten ops 'add.*' --schema\n  aten ops --json",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: completeOperator,
	}
	asJSON := jsonFlag(cmd)
	schemas := cmd.Flags().Bool("schema", false, "print each overload's signature too")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		pattern := strings.Join(args, "")
		var rows []opRow
		for _, op := range aten.Operators() {
			if matches(pattern, op.Name()) {
				rows = append(rows, describeOperator(op))
			}
		}
		switch {
		case rows == nil:
			return fmt.Errorf("no operator matches %q", pattern)
		case *asJSON:
			return printJSON(cmd.OutOrStdout(), rows)
		}
		return printOperators(cmd.OutOrStdout(), rows, *schemas)
	}
	return cmd
}

// matches reports whether an overload's name contains pattern, or matches it with or without its namespace.
func matches(pattern, name string) bool {
	_, short, _ := strings.Cut(name, "::")
	whole, _ := path.Match(pattern, name)
	part, _ := path.Match(pattern, short)
	return whole || part || strings.Contains(name, pattern)
}

func describeOperator(op *aten.Operator) opRow {
	row := opRow{Name: op.Name(), Schema: op.Schema().String()}
	for _, key := range backend.Keys() {
		s := service{Backend: key.String(), Served: "none"}
		if route := op.Route(key); len(route) > 0 {
			s.Served, s.Slot, s.Site = served[route[0].Slot], route[0].Slot.String(), route[0].Site
		}
		row.Backends = append(row.Backends, s)
	}
	return row
}

var served = map[dispatch.Slot]string{
	dispatch.Native: "native", dispatch.Shared: "native", dispatch.Composite: "composite",
	dispatch.Fallback: "fallback", dispatch.CPUFallback: "fallback",
}

func printOperators(out io.Writer, rows []opRow, schemas bool) error {
	table := newTable(out)
	line := func(cells []string, schema string) {
		if schemas {
			cells = append(cells, schema)
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	header := []string{"OPERATOR"}
	for _, s := range rows[0].Backends {
		header = append(header, s.Backend)
	}
	line(append(header, "REGISTERED"), "SCHEMA")
	for _, row := range rows {
		cells := []string{row.Name}
		for _, s := range row.Backends {
			cells = append(cells, s.Served)
		}
		line(append(cells, sites(row.Backends)), row.Schema)
	}
	return table.Flush()
}

// sites lists where kernels were registered. Those that differ from the CPU's follow their backend's name.
func sites(services []service) string {
	var list []string
	for i, s := range services {
		switch {
		case s.Site == "" || s.Slot == dispatch.CPUFallback.String():
		case i == 0:
			list = append(list, s.Site)
		case s.Site != services[0].Site:
			list = append(list, s.Backend+": "+s.Site)
		}
	}
	return strings.Join(list, ", ")
}

// completeOperator completes a first argument with the names of overloads.
func completeOperator(_ *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveDefault
	}
	var names []string
	for _, op := range aten.Operators() {
		spellings := []string{strings.TrimPrefix(op.Name(), "aten::"), op.Name()}
		if i := slices.IndexFunc(spellings, func(name string) bool { return strings.HasPrefix(name, typed) }); i >= 0 {
			names = append(names, spellings[i])
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}
