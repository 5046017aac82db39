package main

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
)

const manualIntroduction = "<!-- %s -->\n\n# Operators\n\n" +
	"These %d overloads run on every backend. Call one by its name with `aten::` in front, or by its method of\n" +
	"`aten.Scope`. *Built on* is the [primitive](backends.md) that makes it native: a *view* or a *copy* needs\n" +
	"none, and a *composite* is made of other operators.\n"

// writeManual writes the reference page: a table of overloads for each file of package ops.
func writeManual(f *file, overloads []*overload) {
	f.printf(manualIntroduction, generated, len(overloads))
	byFile := func(a, b *overload) int { return cmp.Compare(a.position.Filename, b.position.Filename) }
	section := ""
	for _, o := range slices.SortedStableFunc(slices.Values(overloads), byFile) {
		if path := filepath.ToSlash(o.position.Filename); path != section {
			section = path
			title := strings.ReplaceAll(strings.TrimSuffix(filepath.Base(path), ".go"), "_", " ")
			f.printf("\n## [%s](../%s)\n\n| Method | Built on | Schema |\n|---|---|---|\n", title, path)
		}
		f.printf("| `%s` | %s | `%s` |\n", o.method, o.builtOn, strings.TrimPrefix(o.String(), "aten::"))
	}
}
