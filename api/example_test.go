package api_test

import (
	"errors"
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

func ExampleOpen() {
	device, err := api.Open(0, api.Options{})
	if err != nil {
		log.Fatal(err)
	}
	memory, err := device.Alloc(10)
	if err != nil {
		log.Fatal(err)
	}
	first, second := memory.Slice(0, 5), memory.Slice(5, 5)
	text := make([]byte, memory.Size)
	err = errors.Join(
		device.Write(first, []byte("hello")), // queued
		device.Copy(second, first),           // queued
		device.Read(text, memory),            // waits
		device.Close(),
	)
	fmt.Println(string(text), err)
}

func ExampleWords() {
	fmt.Printf("%#x\n", api.Words{}.Float32(1).Uint64(0x1234_0000_5678))
	// Output: [0x3f800000 0x0 0x5678 0x1234]
}

func ExampleGrid() {
	fmt.Println(api.Grid(1000), api.Grid(100_000))
	// Output: [1000 1 1] [50000 2 1]
}
