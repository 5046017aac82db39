package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"
)

func callCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "call [--device D] OP ARG...",
		Short: "Call one operator and print its results",
		Long: `Call runs one operator. OP may leave out "aten::", and the overload, which the arguments then choose.

Arguments go by position or as NAME=VALUE, written as in JSON or Python. A tensor is any of:

  [[1, 2], [3, 4]]                      int64; float32 if any number has a point; bool for True and False
  [1, 2]:float16                        with a dtype
  tensor([1., nan], dtype=torch.half)   as Python prints it
  x.npy, x.safetensors, x.npz:NAME      the only tensor in a file, or one by name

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
