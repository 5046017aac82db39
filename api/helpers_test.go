package api_test

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"testing"

	"github.com/aten/aten/api"
	"github.com/aten/aten/internal/vulkantest"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func check(t testing.TB, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got error %v, want %v", err, want)
	}
}

func codeOf(shader string) []byte {
	packed := must(os.ReadFile("testdata/spirv/" + shader + ".spv.gz"))
	return must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(packed)))))
}

var (
	scaleCode = codeOf("scale")
	scale     = must(api.NewShader("scale", scaleCode))
)

func open(t testing.TB, change func(*api.Options)) *api.Device {
	t.Helper()
	o := vulkantest.Options(t)
	if change != nil {
		change(&o)
	}
	d, err := api.Open(0, o)
	check(t, err, nil)
	t.Cleanup(func() { check(t, d.Close(), nil) })
	return d
}

// scaleJob sets each word of to to that of from, times factor, plus addend.
func scaleJob(d *api.Device, to, from api.Range, factor, addend uint32) *api.Job {
	return &api.Job{
		Pipeline: d.Pipeline(api.Kernel{Shader: scale, Constants: []uint32{factor}}),
		Groups:   api.Grid((to.Size/4 + 63) / 64),
		Push:     api.Words{}.Uint64(to.Address).Uint64(from.Address).Uint32(uint32(to.Size / 4)),
		Params:   api.Words{addend},
		Reads:    []api.Range{from}, Writes: []api.Range{to},
	}
}

type zeroAt int64

func (z zeroAt) Error() string { return fmt.Sprint("zero at ", int64(z)) }

func checked(job *api.Job) *api.Job {
	job.Check = func(s api.Status) error { return zeroAt(s.Value) }
	return job
}

var errWrong = errors.New("wrong result")

// exercise uses every kind of call, and checks the result. It frees all that it makes.
func exercise(d *api.Device, seed uint32) error {
	const n = 1000
	memory, err := d.Alloc(8 * n)
	if err != nil {
		return err
	}
	defer d.Free(memory)
	x, y := memory.Slice(0, 4*n), memory.Slice(4*n, 4*n)
	var data []byte
	for i := range uint32(n) {
		data = binary.LittleEndian.AppendUint32(data, seed+i+1)
	}
	sequence := d.NewSequence()
	defer sequence.Close()
	steps := []func() error{
		func() error { return d.Write(x, data) },
		func() error { return d.Dispatch(checked(scaleJob(d, y, x, 2, 1))) },
		func() error { return d.Copy(x, y) },
		func() error { return sequence.Dispatch(scaleJob(d, y, x, 2, 0)) },
		func() error { return sequence.Dispatch(checked(scaleJob(d, x, y, 2, 3))) },
		sequence.Finish, sequence.Run, sequence.Run,
	}
	for range 130 { // enough for batches that are submitted in the background
		steps = append(steps, func() error { return d.Dispatch(scaleJob(d, x, x, 1, 1)) })
	}
	for _, step := range append(steps, func() error { return d.Read(data, x) }) {
		if err := step(); err != nil {
			return err
		}
	}
	for i := range uint32(n) {
		if got, want := binary.LittleEndian.Uint32(data[4*i:]), ((2*(seed+i+1)+1)*4+3)*4+3+130; got != want {
			return fmt.Errorf("%w: word %d is %d, want %d", errWrong, i, got, want)
		}
	}
	return nil
}
