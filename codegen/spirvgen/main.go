// Spirvgen compiles the compute shaders in a folder, by default the current one, to compressed SPIR-V modules in its
// subfolder spirv.
//
// NAME.comp gives the module NAME. A shader asks for several modules with lines of the form
//
//	//variants: f32 f64(-DFLOAT64) f16(-DHALF --target-env=vulkan1.3)
//
// Each word is a variant, with optional -D and --target-env arguments, and gives a module: NAME.f32 and so on. A module
// records the hash of all that it was made from, so only stale ones are compiled.
//
// A shader that has or includes the line //linkable is completed at run time. It is compiled by glslang, which comes
// with glslc and can keep every function, called or not, under its name.
package main

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
)

// compilerVersion pins glslc, from conda-forge's shaderc package.
const compilerVersion = "shaderc v2026.3"

func main() {
	log.SetFlags(0)
	log.SetPrefix("spirvgen: ")
	flag.Parse()
	if err := run(cmp.Or(flag.Arg(0), ".")); err != nil {
		log.Fatal(err)
	}
}

func run(folder string) error {
	if err := os.Chdir(folder); err != nil {
		return err
	}
	modules, err := findModules()
	if err != nil {
		return err
	}
	if err := removeOrphans(modules); err != nil {
		return err
	}
	stale := slices.DeleteFunc(modules, func(m module) bool { return recordedHash(m.path()) == m.hash })
	if len(stale) == 0 {
		return nil
	}
	version, err := exec.Command("glslc", "--version").Output()
	if err != nil || !bytes.HasPrefix(version, []byte(compilerVersion+" ")) {
		return fmt.Errorf("glslc on the PATH must be %s: install it from conda-forge", compilerVersion)
	}
	failures := make([]error, len(stale))
	slots := make(chan struct{}, runtime.GOMAXPROCS(0))
	var wg sync.WaitGroup
	for i, m := range stale {
		wg.Go(func() {
			slots <- struct{}{}
			failures[i] = compile(m)
			<-slots
		})
	}
	wg.Wait()
	return errors.Join(failures...)
}

func removeOrphans(modules []module) error {
	paths, err := filepath.Glob(module{name: "*"}.path())
	for _, path := range paths {
		if !slices.ContainsFunc(modules, func(m module) bool { return m.path() == path }) {
			err = errors.Join(err, os.Remove(path))
		}
	}
	return err
}

// recordedHash returns the hash in a module's gzip header, or "" if there is none.
func recordedHash(path string) string {
	data, _ := os.ReadFile(path) // a missing module is as stale as a damaged one
	r, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return ""
	}
	return r.Comment
}

func compile(m module) error {
	plain := filepath.Join(filepath.Dir(m.path()), m.name+".spv")
	if messages, err := exec.Command(m.command[0], append(m.command[1:], "-o", plain)...).CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", m.name, err, messages)
	}
	code, err := os.ReadFile(plain)
	if err := errors.Join(err, os.Remove(plain)); err != nil {
		return err
	}
	var packed bytes.Buffer
	w, _ := gzip.NewWriterLevel(&packed, gzip.BestCompression) // the level is valid
	w.Comment = m.hash
	_, err = w.Write(code)
	if err := errors.Join(err, w.Close()); err != nil {
		return err
	}
	return os.WriteFile(m.path(), packed.Bytes(), 0o644)
}
