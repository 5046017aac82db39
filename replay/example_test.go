package replay_test

import (
	"fmt"
	"log"

	"github.com/aten/aten"
	"github.com/aten/aten/replay"
)

func ExampleReadFile() {
	s := aten.NewScope()
	defer s.Close()
	var failures []error
	for c, err := range replay.ReadFile("../ops/testdata/layout.jsonl.gz") {
		if err != nil {
			log.Fatal(err)
		}
		if err := c.Run(s, "cpu"); err != nil {
			failures = append(failures, err)
		}
	}
	fmt.Println(failures)
	// Output: []
}
