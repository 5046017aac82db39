package cli

import (
	"strings"
	"testing"

	"github.com/aten/aten"
)

// FuzzTensorLiteral checks that any text is refused or is a tensor, which reads the same once it is printed in full.
func FuzzTensorLiteral(f *testing.F) {
	for _, seed := range []string{
		"[[1, 2.], [nan, -inf]]", "tensor([True], dtype=torch.bool, device='cpu')", "[]", "3:int8",
		"[1e39]", "((), ())", "tensor([], size=(0, 3))", "array([1,], dtype=np.int16)",
		"[[1], 2]", "tensor(1, size=(2,))", "[float('nan'), -np.inf, 1_0]",
	} {
		f.Add(seed)
	}
	read := func(text string) (*aten.Tensor, error) {
		l, err := parseLiteral(text)
		if err != nil {
			return nil, err
		}
		return l.toTensor()
	}
	f.Fuzz(func(t *testing.T, text string) {
		x, err := read(text)
		if err != nil {
			return
		}
		defer x.Release()
		if x.Numel() == 0 {
			return
		}
		data, _ := aten.ToBytes(x)
		var printed strings.Builder
		writeNested(&printed, x.DType(), data, x.Sizes())
		y, err := read("tensor(" + printed.String() + ", dtype=" + x.DType().String() + ")")
		if err != nil || y.String() != x.String() {
			t.Errorf("%v was printed as %s, and read as %v, %v", x, &printed, y, err)
		}
		y.Release()
	})
}
