package vision_test

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	"image/color"
	"image/draw"
	_ "image/jpeg"
	_ "image/png"
	"math"
	"os"
	"reflect"
	"slices"
	"testing"

	"github.com/aten/aten"
	"github.com/aten/aten/npy"
	"github.com/aten/aten/tensor"
	"github.com/aten/aten/vision"
	"github.com/aten/aten/with"
)

func Example() {
	picture := image.NewRGBA(image.Rect(0, 0, 640, 480))
	draw.Draw(picture, picture.Rect, image.White, image.Point{}, draw.Src)

	s := aten.NewScope()
	defer s.Close()
	x := vision.ImageNet().Apply(s, s.Adopt(vision.FromImage(picture)))
	fmt.Println(x.Sizes(), s.Index(x, aten.All, aten.At(0), aten.At(0)), s.Err())
	// Output: [3 224 224] tensor([2.2489, 2.4286, 2.6400]) <nil>
}

func decode(t *testing.T, name string) image.Image {
	t.Helper()
	data, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	img, _, err := image.Decode(bytes.NewReader(data))
	if err != nil {
		t.Fatal(err)
	}
	return img
}

func within(t *testing.T, s *aten.Scope, name string, got, want *aten.Tensor, tolerance float64) {
	t.Helper()
	if got.DType() != want.DType() || !slices.Equal(got.Sizes(), want.Sizes()) {
		t.Fatalf("%s: got %v%v, %v; want %v%v", name, got.DType(), got.Sizes(), s.Err(), want.DType(), want.Sizes())
	}
	worst := s.Item(s.Max(s.Abs(s.Sub(s.ToDType(got, aten.Float32), want)))).Float()
	if s.Err() != nil || !(worst <= tolerance) {
		t.Errorf("%s: off by %v, %v", name, worst, s.Err())
	}
}

func TestMatchesPillowAndTorchvision(t *testing.T) {
	want, err := npy.ReadArchiveFile("testdata/expected.npz")
	if err != nil {
		t.Fatal(err)
	}
	s := aten.NewScope()
	defer s.Close()
	// Go's inverse cosine transform rounds differently from libjpeg's.
	for name, tolerance := range map[string]float64{
		"rgb.png": 0, "rgba.png": 0, "grey.png": 0, "palette.png": 0, "444.jpg": 3, "422.jpg": 3, "420.jpg": 3,
	} {
		within(t, s, name, s.Adopt(vision.FromImage(decode(t, name))), want[name], tolerance)
	}

	x, preset := s.Adopt(vision.FromImage(decode(t, "rgb.png"))), vision.ImageNet()
	preset.Resize, preset.Crop = 20, 17
	batch := s.DivScalar(s.Stack([]*aten.Tensor{x, s.Flip(x, []int{0})}), 255)
	for name, got := range map[string]*aten.Tensor{
		"smaller":   vision.ResizeShorter(s, x, 20, vision.Bilinear),
		"tall":      vision.ResizeShorter(s, s.Transpose(x, 1, 2), 9, vision.Bicubic),
		"larger":    vision.Resize(s, x, 41, 60, vision.Bicubic),
		"many taps": vision.Resize(s, x, 2, 3, vision.Bicubic),
		"batch":     vision.Resize(s, batch, 7, 11, vision.Bilinear),
		"crop":      vision.CenterCrop(s, x, 15, 20),
		"padded":    vision.CenterCrop(s, x, 41, 10),
		"preset":    preset.Apply(s, x),
	} {
		within(t, s, name, got, want[name], 1e-6)
	}
	const oneLevel = 1/(255*0.224) + 1e-6 // by which torchvision's tensors and Pillow's images differ too
	within(t, s, "preset on Pillow", preset.Apply(s, x), want["preset on Pillow"], oneLevel)
}

func TestSubImages(t *testing.T) {
	s := aten.NewScope()
	defer s.Close()
	for _, name := range []string{"rgb.png", "rgba.png", "grey.png", "palette.png", "444.jpg", "422.jpg", "420.jpg"} {
		whole := decode(t, name).(interface {
			image.Image
			SubImage(image.Rectangle) image.Image
		})
		// The outermost pixels have other neighbours to take their colour from.
		part := s.Adopt(vision.FromImage(whole.SubImage(image.Rect(3, 5, 53, 38))))
		got := s.Index(part, aten.All, aten.From(1), aten.From(1))
		within(t, s, name, got, s.Index(s.Adopt(vision.FromImage(whole)), aten.All, aten.From(6), aten.From(4)), 0)
		none := s.Adopt(vision.FromImage(whole.SubImage(image.Rectangle{})))
		if !slices.Equal(none.Sizes(), []int{3, 0, 0}) {
			t.Errorf("%s: no pixels have sizes %v, %v", name, none.Sizes(), s.Err())
		}
	}
}

func TestEverySubsampling(t *testing.T) {
	s := aten.NewScope()
	defer s.Close()
	r, g, b := color.YCbCrToRGB(90, 60, 200)
	want := s.Expand(s.Adopt(aten.FromSlice([]uint8{r, g, b}, 3, 1, 1)), []int{3, 5, 7})
	for ratio := range image.YCbCrSubsampleRatio410 + 1 {
		for _, origin := range []int{-3, 0, 3} {
			img := image.NewYCbCr(image.Rect(origin, origin, origin+7, origin+5), ratio)
			img.Y = bytes.Repeat([]byte{90}, len(img.Y))
			img.Cb, img.Cr = bytes.Repeat([]byte{60}, len(img.Cb)), bytes.Repeat([]byte{200}, len(img.Cr))
			within(t, s, fmt.Sprint(ratio, origin), s.Adopt(vision.FromImage(img)), want, 1)
		}
	}
}

func TestToImage(t *testing.T) {
	s := aten.NewScope()
	defer s.Close()
	nan := float32(math.NaN())
	for _, c := range []struct {
		x    *aten.Tensor
		want []color.Color
	}{
		{s.Adopt(aten.FromSlice([]float32{-1, 0.5, 7, nan}, 1, 4)),
			[]color.Color{color.Gray{}, color.Gray{128}, color.Gray{255}, color.Gray{}}},
		{s.Adopt(aten.FromSlice([]bool{true, false}, 1, 1, 2)), []color.Color{color.Gray{255}, color.Gray{}}},
		{s.Adopt(aten.FromSlice([]int{1, 2, 3, 4, 5, 600}, 3, 1, 2)),
			[]color.Color{color.NRGBA{1, 3, 5, 255}, color.NRGBA{2, 4, 255, 255}}},
		{s.Adopt(aten.FromSlice([]int8{1, -2, 3, 4}, 4, 1, 1)), []color.Color{color.NRGBA{1, 0, 3, 4}}},
	} {
		img, err := vision.ToImage(c.x)
		if err != nil || img.Bounds() != image.Rect(0, 0, len(c.want), 1) {
			t.Fatalf("%v: got %v, %v", c.x, img, err)
		}
		for x, want := range c.want {
			if got := img.At(x, 0); got != want {
				t.Errorf("%v: pixel %d is %v, want %v", c.x, x, got, want)
			}
		}
	}
}

func TestEveryLayoutGivesTheSame(t *testing.T) {
	s := aten.NewScope()
	defer s.Close()
	s.SetGenerator(tensor.NewGenerator(1))
	for first, width := range []int{1, 4, 5, 23, 150} {
		rgba := s.Permute(s.Randint(256, []int{7, width + 1, 4}, with.DType(aten.Uint8)), []int{2, 0, 1})
		padded := s.Index(rgba, aten.Range(first%2, first%2+3), aten.All, aten.From(1)) // as RGBA or as ARGB
		planar := s.Contiguous(padded)
		want, err := vision.ToImage(planar)
		if err != nil {
			t.Fatal(err)
		}
		for name, x := range map[string]*aten.Tensor{"padded": padded, "packed": s.Clone(padded)} {
			if got, err := vision.ToImage(x); err != nil || !reflect.DeepEqual(got, want) {
				t.Errorf("%s, %d wide: got %v, %v; want %v", name, width, got, err, want)
			}
			for _, to := range []image.Point{{3, 7}, {width, 3}, {9, 9}} {
				resize := func(x *aten.Tensor) *aten.Tensor { return vision.Resize(s, x, to.Y, to.X, vision.Bicubic) }
				within(t, s, name, resize(x), resize(planar), 0)
			}
		}
	}
}

func TestRefusals(t *testing.T) {
	toImage := func(s *aten.Scope, x *aten.Tensor) { _, err := vision.ToImage(x); s.Fail(err) }
	for i, c := range []struct {
		cause error
		call  func(s *aten.Scope, x *aten.Tensor)
	}{
		{aten.ErrArgument, func(s *aten.Scope, _ *aten.Tensor) { s.Adopt(vision.FromImage(nil)) }},
		{aten.ErrReleased, func(s *aten.Scope, _ *aten.Tensor) { toImage(s, nil) }},
		{aten.ErrShape, func(s *aten.Scope, x *aten.Tensor) { toImage(s, s.Permute(x, []int{1, 2, 0})) }},
		{aten.ErrReleased, func(s *aten.Scope, _ *aten.Tensor) { vision.ImageNet().Apply(s, nil) }},
		{aten.ErrShape, func(s *aten.Scope, x *aten.Tensor) { vision.ImageNet().Apply(s, s.Narrow(x, 1, 0, 0)) }},
		{aten.ErrShape, func(s *aten.Scope, x *aten.Tensor) { vision.Preset{}.Apply(s, x) }},
		{aten.ErrArgument, func(s *aten.Scope, x *aten.Tensor) { vision.Resize(s, x, 2, 2, 9) }},
		{aten.ErrShape, func(s *aten.Scope, x *aten.Tensor) { vision.CenterCrop(s, x, math.MaxInt, 2) }},
		{aten.ErrShape, func(s *aten.Scope, x *aten.Tensor) { vision.Normalize(s, x, []float32{1, 2}, []float32{1}) }},
		{aten.ErrArgument, func(s *aten.Scope, x *aten.Tensor) { vision.Normalize(s, x, []float32{1}, []float32{0}) }},
	} {
		s := aten.NewScope()
		if c.call(s, s.Zeros([]int{3, 8, 8})); !errors.Is(s.Err(), c.cause) {
			t.Errorf("case %d: got %v, want %v", i, s.Err(), c.cause)
		}
		s.Close()
	}
}

// BenchmarkConversions counts four bytes a pixel, of a 1920×1080 picture. testdata/peer.py times torchvision.
func BenchmarkConversions(b *testing.B) {
	bounds := image.Rect(0, 0, 1920, 1080)
	plain, photo := image.NewNRGBA(bounds), image.NewYCbCr(bounds, image.YCbCrSubsampleRatio420)
	draw.Draw(plain, bounds, image.White, image.Point{}, draw.Src)
	var inputs aten.Scope
	defer inputs.Close()
	padded, planar := inputs.Adopt(vision.FromImage(plain)), inputs.Adopt(vision.FromImage(photo))
	interleaved, paletted := inputs.Clone(padded), image.NewPaletted(bounds, color.Palette{color.White})
	run := func(name string, convert func(s *aten.Scope)) {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(plain.Pix)))
			for b.Loop() {
				var s aten.Scope
				if convert(&s); s.Err() != nil {
					b.Fatal(s.Err())
				}
				s.Close()
			}
		})
	}
	run("slices.Clone", func(*aten.Scope) { plain.Pix = slices.Clone(plain.Pix) })
	run("FromImage/Paletted", func(s *aten.Scope) { s.Adopt(vision.FromImage(paletted)) })
	run("FromImage/NRGBA", func(s *aten.Scope) { s.Adopt(vision.FromImage(plain)) })
	run("FromImage/RGBA", func(s *aten.Scope) { s.Adopt(vision.FromImage((*image.RGBA)(plain))) })
	run("FromImage/YCbCr", func(s *aten.Scope) { s.Adopt(vision.FromImage(photo)) })
	for i, x := range []*aten.Tensor{padded, interleaved, planar} {
		name := [...]string{"padded", "interleaved", "planar"}[i]
		run("Resize/"+name, func(s *aten.Scope) { vision.ResizeShorter(s, x, 256, vision.Bilinear) })
		run("ResizeBicubic/"+name, func(s *aten.Scope) { vision.ResizeShorter(s, x, 256, vision.Bicubic) })
		run("ToImage/"+name, func(s *aten.Scope) { _, err := vision.ToImage(x); s.Fail(err) })
		run("ImageNet/"+name, func(s *aten.Scope) { vision.ImageNet().Apply(s, x) })
	}
}
