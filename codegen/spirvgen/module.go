package main

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// module is one run of the compiler.
type module struct {
	name    string
	command []string
	hash    string // of the compiler's version, the arguments, the source and all that it includes
}

func (m module) path() string { return filepath.Join("spirv", m.name+".spv.gz") }

var (
	variantsLine = regexp.MustCompile(`(?m)^//variants:(.*)$`)
	linkableLine = regexp.MustCompile(`(?m)^//linkable$`)
	variant      = regexp.MustCompile(`(\w+)(?:\(([^)]*)\))?`)
	includeLine  = regexp.MustCompile(`(?m)^\s*#include "(.*)"`)
)

// findModules returns the modules that the shaders in the current folder ask for.
func findModules() ([]module, error) {
	sources, err := filepath.Glob("*.comp")
	if err != nil {
		return nil, err
	}
	var all []module
	for _, source := range sources {
		text, err := withIncludes(source, map[string]bool{})
		if err != nil {
			return nil, err
		}
		for _, m := range variants(source, text) {
			m.hash = fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, compilerVersion, m.command, text)))
			all = append(all, m)
		}
	}
	return all, nil
}

// variants returns a module for each variant in a shader's text, or just one if it has none.
func variants(source, text string) []module {
	command := []string{"glslc", source, "--target-env=vulkan1.2", "-O", "-Werror"}
	spell := strings.NewReplacer()
	if linkableLine.MatchString(text) {
		command = []string{
			"glslang", source, "--target-env", "vulkan1.2", "--keep-uncalled", "--quiet",
			"-P#extension GL_GOOGLE_include_directive : require",
		}
		spell = strings.NewReplacer("--target-env=", "--target-env ")
	}
	name := strings.TrimSuffix(source, ".comp")
	var modules []module
	for _, line := range variantsLine.FindAllStringSubmatch(text, -1) {
		for _, v := range variant.FindAllStringSubmatch(line[1], -1) {
			arguments := strings.Fields(spell.Replace(v[2]))
			modules = append(modules, module{name: name + "." + v[1], command: slices.Concat(command, arguments)})
		}
	}
	if modules == nil {
		return []module{{name: name, command: command}}
	}
	return modules
}

// withIncludes returns the text of a file, followed by that of each file that it includes and that is not yet seen.
func withIncludes(path string, seen map[string]bool) (string, error) {
	if seen[path] {
		return "", nil
	}
	seen[path] = true
	data, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	text := string(data)
	for _, include := range includeLine.FindAllStringSubmatch(text, -1) {
		included, err := withIncludes(filepath.Join(filepath.Dir(path), include[1]), seen)
		if err != nil {
			return "", err
		}
		text += included
	}
	return text, nil
}
