package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"text/tabwriter"
)

// escape spells out the characters that a terminal would act on, other than tabs. Text from a file goes through it.
func escape(text string) string {
	var b strings.Builder
	for _, r := range text {
		if strconv.IsPrint(r) || r == '\t' {
			b.WriteRune(r)
		} else {
			b.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return b.String()
}

// newTable returns a writer that lines up tab-separated columns.
func newTable(out io.Writer) *tabwriter.Writer { return tabwriter.NewWriter(out, 0, 0, 2, ' ', 0) }

func printJSON[T any](out io.Writer, value T) error {
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// checkOutputs returns an error if an output has no folder to be written in, or is one of the inputs by any name.
func checkOutputs(outputs, inputs []string) error {
	for _, output := range outputs {
		if _, err := os.Stat(filepath.Dir(output)); err != nil {
			return fmt.Errorf("writing %s: %w", output, err)
		}
		if info, err := os.Stat(output); err == nil && info.IsDir() {
			return fmt.Errorf("writing %s: it is a folder", output)
		}
	}
	return checkNotInputs(outputs, inputs)
}

// checkNotInputs is the second half of checkOutputs, for outputs whose folder is made when it is needed.
func checkNotInputs(outputs, inputs []string) error {
	for _, input := range inputs {
		read, err := os.Stat(input)
		if err != nil {
			return err
		}
		for _, output := range outputs {
			if written, err := os.Stat(output); err == nil && os.SameFile(read, written) {
				return fmt.Errorf("writing %s would overwrite the input %s", output, input)
			}
		}
	}
	return nil
}
