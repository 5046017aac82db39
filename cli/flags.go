package cli

import (
	"github.com/spf13/cobra"

	"github.com/aten/aten"
)

// deviceFlag adds --device to cmd.
func deviceFlag(cmd *cobra.Command) *string {
	device := cmd.Flags().String("device", "cpu", "the `device` to run on, as 'aten devices' lists them")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("device",
		func(*cobra.Command, []string, string) (names []string, _ cobra.ShellCompDirective) {
			for _, d := range aten.Devices() {
				if d.Err == nil {
					names = append(names, cobra.CompletionWithDesc(d.Name, d.Hardware))
				}
			}
			return names, cobra.ShellCompDirectiveNoFileComp
		}))
	return device
}

// noFallbackFlag adds --no-fallback to cmd.
func noFallbackFlag(cmd *cobra.Command) *bool {
	return cmd.Flags().Bool("no-fallback", false, "fail where the device would need the CPU")
}

// jsonFlag adds --json to cmd.
func jsonFlag(cmd *cobra.Command) *bool {
	return cmd.Flags().Bool("json", false, "print JSON, for scripts")
}

// newScope returns a scope for calls on a device, once that is known to open.
func newScope(device string, noFallback bool) (*aten.Scope, error) {
	if _, err := aten.Pool(device); err != nil {
		return nil, err
	}
	s := aten.NewScope()
	if noFallback {
		s.ForbidFallback()
	}
	return s, nil
}
