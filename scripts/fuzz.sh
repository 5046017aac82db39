#!/bin/sh
# Runs every fuzz target in turn, each for the given time.
set -eu
git grep -E '^func Fuzz' -- '*_test.go' | sed -E 's/^(.*):func (Fuzz[A-Za-z]*).*/\1 \2/' |
	while read -r file target; do
		echo "$target in $file"
		go test -run '^$' -fuzz "^$target\$" -fuzztime "${1:-10m}" -fuzzminimizetime 2s "./$(dirname "$file")"
	done
