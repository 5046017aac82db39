package cli

import (
	"errors"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/aten/aten"
	"github.com/aten/aten/internal/testdevice"
	"github.com/aten/aten/safetensors"
)

func TestCall(t *testing.T) {
	bare := testdevice.Register(t, testdevice.Bare{})
	s := aten.NewScope()
	defer s.Close()
	one, two := filepath.Join(t.TempDir(), "one.safetensors"), filepath.Join(t.TempDir(), "two (2).safetensors")
	x := s.Adopt(aten.FromSlice([]int32{1, 2}))
	if err := errors.Join(safetensors.WriteFile(one, map[string]*aten.Tensor{"x": x}),
		safetensors.WriteFile(two, map[string]*aten.Tensor{"x": x, "y\x1b": x})); err != nil {
		t.Fatal(err)
	}
	prints := func(want string, args ...string) example {
		return example{args: append(line("call"), args...), out: "^" + regexp.QuoteMeta(want) + "\n$"}
	}
	fails := func(want string, args ...string) example {
		return example{args: append(line("call"), args...), out: "^$", fail: regexp.QuoteMeta(want)}
	}
	checkExamples(t, []example{
		prints("tensor([-1,  2])", "aten::masked_fill.Scalar", "[1, 2]", "[true, False]", "-1"),
		prints("tensor([ 3., -4.])", "div", "[7., -7]", "2", "rounding_mode=floor"),
		prints("tensor([4, 6])", "torch.ops.aten.add", "[1, 2]", "(3, 4,)"),
		prints("tensor([2, 3], dtype=torch.int8)", "add.Tensor", "[1, 2]:int8", "1"),
		prints("tensor([nan, -inf, inf], dtype=torch.float16)",
			"neg", "tensor([nan, inf, -Infinity], dtype=torch.float16)"),
		prints("tensor(-3., dtype=torch.float64)", "neg", "3:double"),
		prints("tensor([3, 7])", "sum", "[[1, 2], [3, 4]]", "[1]"),
		prints("tensor(5)\ntensor(1)", "max.dim", "[1, 5]", "dim=0"),
		prints("tensor([3, 1])", "index", "[[1, 3]]", "[0, [1, 0]]"),
		prints("tensor([1, 2, 3], dtype=torch.int32)", "cat", "["+one+", array([3], dtype=int32)]"),
		prints("tensor([2, 4], dtype=torch.int32)", "add", one, two+":x"),
		prints("tensor([1., 2.])", "clone", "tensor([1., 2.], device='cuda:0', grad_fn=<AddBackward0>)"),
		prints("tensor([1000])", "clone", "[1_000]"),
		prints("tensor([0.5000], dtype=torch.float64)", "clone", "array([0.5])"),
		prints("tensor([nan, -inf, 2., 1.])", "clone", "[float('nan'), -math.inf, np.float32(2), np.True_]"),
		prints("tensor([[1, 2]])", "view", "[1, 2]", "torch.Size([1, 2])"),
		prints("tensor(15.)", "sum", "../npy/testdata/matrix.npy"),
		prints("tensor([65535], dtype=torch.int32)", "clone", "../npy/testdata/edges.npz:u2"),
		prints("0", "sym_numel", "tensor([], size=(0, 3))"),
		prints(`[{"dtype":"float32","shape":[1, 2],"device":"cpu","data":[[0.1,"nan"]]}]`,
			"clone", "[[0.1, nan]]", "--json"),
		prints(`[{"dtype":"bool","shape":[1],"device":"`+bare+`","data":[true]}]`,
			"--json", "ones", "[1]", "dtype=torch.bool", "--device", bare),
		prints(`[{"dtype":"int64","shape":[2],"device":"meta"}]`, "--json", "--device=meta", "neg", "[1, 2]"),
		fails("fallback is forbidden", "--device", bare, "--no-fallback", "neg", "[1]"),
		fails("no backend is named", "--device", "tpu", "neg", "[1]"),
		fails("aten::masked_fill", "masked_fil"),
		fails("argument self: the lists are ragged", "neg.default", "[[1], [2, 3]]"),
		fails(`"x" is not a number`, "t", "[1, x]"),
		fails("a comma", "t", "[1 2]"),
		fails("not closed", "t", "[1, 2"),
		fails("needs brackets", "ones", "2,3"),
		fails("range(...) is not", "t", "range(3)"),
		fails("were not printed", "t", "[1, ..., 3]"),
		fails("300 cannot be stored as int8", "t", "[300]:int8"),
		fails("1.5 cannot be stored as int64", "t", "[1.5]:long"),
		fails("overflows int64", "t", "[99999999999999999999]"),
		fails("nested more than", "t", strings.Repeat("[", 1000)),
		fails("too many", "t", "[1]", "[2]"),
		fails(`no argument is named "beta"`, "add.Tensor", "[1]", "[2]", "beta=1"),
		fails("no overload of aten::add", "add", "[1]"),
		fails("integer division by zero", "floor_divide", "[1]", "[0]"),
		fails(`"y\x1b"`, "t", two),
	})
}
