// Microgen writes the assembly of the CPU backend's package micro into the current directory.
//
// Each kernel for amd64 is described once, against a [machine] that stands for an instruction set and an element type.
package main

import (
	"log"
	"os"
	"strings"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/pass"
	"github.com/mmcloughlin/avo/printer"
)

func main() {
	for _, set := range []instructionSet{avx2, avx512} {
		if err := generate(set); err != nil {
			log.Fatal(err)
		}
	}
	if err := os.WriteFile("neon_arm64.s", generateNEON(), 0o644); err != nil {
		log.Fatal(err)
	}
}

// generate writes the routines of one instruction set, and their declarations.
func generate(set instructionSet) error {
	ctx := build.NewContext()
	for _, element := range []element{single, double} {
		m := &machine{ctx: ctx, instructionSet: set, element: element}
		m.tile()
		m.dot()
		m.line()
		m.transform()
		m.argmax()
		if m.hasPairs() {
			m.interleave()
		}
		if element == single {
			m.exponentiate()
		}
	}
	(&machine{ctx: ctx, instructionSet: set, element: doubleword}).tile()
	if set == avx512 { // AVX2 cannot multiply these
		(&machine{ctx: ctx, instructionSet: set, element: quadword}).tile()
	}
	file, err := ctx.Result()
	if err != nil {
		return err
	}
	file.Includes = append(file.Includes, "go_asm.h")
	tidy := pass.Concat(
		pass.FunctionPass(pass.PruneJumpToFollowingLabel),
		pass.FunctionPass(pass.PruneDanglingLabels),
		pass.Func(pass.IncludeTextFlagHeader),
	)
	if err := tidy.Execute(file); err != nil {
		return err
	}
	config := printer.Config{Name: "microgen", Pkg: "micro"}
	printers := map[string]printer.Printer{".s": printer.NewGoAsm(config), ".go": printer.NewStubs(config)}
	for extension, p := range printers {
		text, err := p.Print(file)
		if err != nil {
			return err
		}
		if err := os.WriteFile(strings.ToLower(set.name)+"_amd64"+extension, text, 0o644); err != nil {
			return err
		}
	}
	return nil
}
