package cli

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/aten/aten"
)

// A deviceRow is one device, as --json prints it.
type deviceRow struct {
	Name       string   `json:"name"`
	Hardware   string   `json:"hardware,omitzero"`
	Features   []string `json:"features,omitzero"`
	Primitives []string `json:"primitives"`
	Error      string   `json:"error,omitzero"`
}

func devicesCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "devices",
		Short: "List the devices and what each supports",
		Long: `Devices opens every device of every backend, and lists its hardware, its features and the
primitives that it runs itself. A backend that has no usable device is listed with the reason.`,
		Example: "  aten devices\n  aten devices --json",
		Args:    cobra.NoArgs,
	}
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		var rows []deviceRow
		for _, d := range aten.Devices() {
			row := deviceRow{Name: d.Name, Hardware: d.Hardware, Features: d.Features}
			row.Primitives = strings.Fields(strings.ReplaceAll(d.Primitives.String(), ",", ""))
			if d.Err != nil {
				row.Error = d.Err.Error()
			}
			rows = append(rows, row)
		}
		if *asJSON {
			return printJSON(cmd.OutOrStdout(), rows)
		}
		return printDevices(cmd.OutOrStdout(), rows)
	}
	return cmd
}

func printDevices(out io.Writer, rows []deviceRow) error {
	table := newTable(out)
	for _, row := range rows {
		if row.Error != "" {
			fmt.Fprintf(table, "%s\tunavailable: %s\n", row.Name, escape(row.Error))
			continue
		}
		fmt.Fprintf(table, "%s\t%s\n", row.Name, escape(cmp.Or(row.Hardware, "(no description)")))
		if len(row.Features) > 0 {
			fmt.Fprintf(table, "\tfeatures: %s\n", escape(strings.Join(row.Features, ", ")))
		}
		primitives := strings.Join(row.Primitives, ", ")
		if primitives == "" {
			primitives = "none, so operators use the CPU fallback"
		}
		fmt.Fprintf(table, "\tprimitives: %s\n", primitives)
	}
	return table.Flush()
}
