package api_test

import (
	"fmt"
	"log"

	"github.com/aten/aten/api"
)

func ExampleList() {
	devices, err := api.List(api.Options{})
	if err != nil {
		log.Fatal(err)
	}
	for _, info := range devices {
		fmt.Printf("%s (%v): %v\n", info.Name, info.Kind, info.Features)
	}
}
