package main

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
)

// writeManual writes the reference page: a table of overloads for each file of package ops.
func writeManual(f *file, overloads []*overload) {
	f.printf("<!-- %s -->\n\n# Operators\n\n", generated)
	f.printf("These %d overloads run on every backend. Call one by its name with `aten::` in front, or by its method of\n", len(overloads))
	f.printf("`aten.Scope`. *Built on* is the [primitive](backends.md) that makes it native: a *view* or a *copy* needs none, and a\n")
	f.printf("*composite* is made of other operators.\n")
	overloads = slices.Clone(overloads)
	slices.SortStableFunc(overloads, func(a, b *overload) int { return cmp.Compare(a.position.Filename, b.position.Filename) })
	section := ""
	for _, o := range overloads {
		if path := filepath.ToSlash(o.position.Filename); path != section {
			section = path
			f.printf("\n## [%s](../%s)\n\n", strings.ReplaceAll(strings.TrimSuffix(filepath.Base(path), ".go"), "_", " "), path)
			f.printf("| Method | Built on | Schema |\n|---|---|---|\n")
		}
		f.printf("| `%s` | %s | `%s` |\n", o.method, o.builtOn, strings.TrimPrefix(o.String(), "aten::"))
	}
}
