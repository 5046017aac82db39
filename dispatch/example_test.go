package dispatch_test

import (
	"fmt"
	"log"

	"github.com/aten/aten/dispatch"
)

func ExampleParseSchema() {
	schema, err := dispatch.ParseSchema("mylib::scale.out(Tensor x, float k=2., *, Tensor(a!) out) -> Tensor(a!)")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(schema.Name, schema.Overload, len(schema.Args), schema.Index("out"))
	// Output: mylib::scale out 3 2
}
