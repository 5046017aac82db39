package tensor

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"testing"
)

// The pools that are not the CPU's stage what they move, here in more than one part.
func TestBytesSurviveEveryWayBetweenDevices(t *testing.T) {
	const n, skipped = maxStaging + 100, 3
	data := make([]byte, n)
	must(rand.NewChaCha8([32]byte{}).Read(data))
	var pools []*Pool
	for index := range uint16(3) {
		pools = append(pools, NewPool(Device{Index: index}, &heap{capacity: 4 * n}))
	}
	for i, pool := range pools {
		whole := must(pool.Read(bytes.NewReader(data), Uint8, []int{n}))
		part := must(whole.View([]int{n - skipped}, []int{1}, skipped))
		for _, x := range []*Tensor{part, must(pools[(i+1)%len(pools)].Mirror(part))} {
			var got bytes.Buffer
			written, err := x.WriteTo(&got)
			if err != nil || written != n-skipped || !bytes.Equal(got.Bytes(), data[skipped:]) {
				t.Errorf("from %v to %v: %d bytes, %v, or they differ", pool.Device(), x.Device(), written, err)
			}
			x.Release()
		}
		if _, err := must(whole.View([]int{2}, []int{2}, 0)).WriteTo(nil); !errors.Is(err, ErrShape) {
			t.Errorf("a view with gaps gave %v", err)
		}
	}
}
