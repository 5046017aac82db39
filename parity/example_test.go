package parity_test

import (
	"context"
	"fmt"
	"log"

	"github.com/aten/aten/parity"
)

func ExampleRun() {
	// A backend's author would name their own device.
	report, err := parity.Run(context.Background(), "cpu", parity.Options{Only: []string{"aten::relu"}, Rounds: 4})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(len(report.Results), "operator,", report.Tally().Failed, "failures")
	// Output: 1 operator, 0 failures
}
