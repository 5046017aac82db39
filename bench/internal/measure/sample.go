package measure

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"github.com/aten/aten"
	"github.com/aten/aten/dispatch"
	"github.com/aten/aten/tensor"
)

// samples is about how many elements of a result are compared.
const samples = 2048

// A Sample is evenly spaced elements of a result, the last included. A number counts as a 0-dim float64 tensor.
type Sample struct {
	DType  string
	Sizes  []int
	Values []byte // little-endian float64
}

func (s Sample) len() int         { return len(s.Values) / 8 }
func (s Sample) at(i int) float64 { return tensor.Float64.Load(s.Values, i).Float() }

func (s *Sample) add(v tensor.Scalar) {
	s.Values = binary.LittleEndian.AppendUint64(s.Values, math.Float64bits(v.Float()))
}

// Samples returns a sample of each tensor and number in results.
func Samples(results ...aten.Value) ([]Sample, error) {
	var all []Sample
	for _, result := range results {
		if k := result.Kind(); k == dispatch.KindBool || k == dispatch.KindInt || k == dispatch.KindFloat {
			number := Sample{DType: tensor.Float64.String()}
			number.add(result.Scalar())
			all = append(all, number)
		}
		for t := range result.EachTensor {
			sample, err := sampleOf(t)
			if err != nil {
				return nil, err
			}
			all = append(all, sample)
		}
	}
	return all, nil
}

func sampleOf(t *aten.Tensor) (Sample, error) {
	sample := Sample{DType: t.DType().String(), Sizes: t.Sizes()}
	n := t.Numel()
	if n == 0 {
		return sample, nil
	}
	s := aten.NewScope()
	defer s.Close()
	dense := s.Contiguous(t)
	if s.Err() != nil {
		return sample, s.Err()
	}
	step := n/samples | 1
	count := (n-1)/step + 1
	picked := s.Contiguous(s.Adopt(dense.View([]int{count}, []int{step}, dense.Offset()+(n-1)%step)))
	if s.Err() != nil {
		return sample, s.Err()
	}
	data, err := aten.ToBytes(picked)
	for i := range len(data) / t.DType().Size() {
		sample.add(t.DType().Load(data, i))
	}
	return sample, err
}

// tolerances are relative to an element's size plus the root mean square of all. Other dtypes must match exactly.
var tolerances = map[string]float64{"float64": 1e-9, "float32": 1e-4, "float16": 4e-3, "bfloat16": 3e-2}

// SameShape returns an error unless got has want's dtype and sizes.
func SameShape(got, want Sample) error {
	if got.DType != want.DType || !slices.Equal(got.Sizes, want.Sizes) {
		return fmt.Errorf("got %s%v, want %s%v", got.DType, got.Sizes, want.DType, want.Sizes)
	}
	return nil
}

// SameValues returns an error unless got differs from want by no more than rounding explains.
func SameValues(got, want Sample) error {
	if err := SameShape(got, want); err != nil {
		return err
	}
	tolerance, scale := tolerances[want.DType], math.Hypot(want.moments())
	for i := range want.len() {
		g, w := got.at(i), want.at(i)
		near := !math.IsInf(w, 0) && math.Abs(g-w) <= tolerance*(scale+math.Abs(w))
		if !near && cmp.Compare(g, w) != 0 {
			return fmt.Errorf("sample %d of %d is %.7g, want %.7g", i, want.len(), g, w)
		}
	}
	return nil
}

// Distance returns the norm of got's difference from want, relative to want's norm.
func Distance(got, want Sample) (float64, error) {
	if err := SameShape(got, want); err != nil {
		return 0, err
	}
	var errors, norm float64
	for i := range want.len() {
		if g, w := got.at(i), want.at(i); g != w || !math.IsInf(w, 0) {
			errors, norm = math.Hypot(errors, g-w), math.Hypot(norm, w)
		}
	}
	return errors / max(norm, math.SmallestNonzeroFloat64), nil
}

// SameMoments returns an error unless got and want could be draws from one distribution.
func SameMoments(got, want Sample) error {
	if err := SameShape(got, want); err != nil {
		return err
	}
	gotMean, gotDeviation := got.moments()
	mean, deviation := want.moments()
	margin := 8 * deviation / math.Sqrt(float64(want.len()))
	if math.Abs(gotMean-mean) > margin || math.Abs(gotDeviation-deviation) > margin {
		return fmt.Errorf("got %.3g ± %.3g, want %.3g ± %.3g", gotMean, gotDeviation, mean, deviation)
	}
	return nil
}

// moments returns the mean and the standard deviation of the finite elements.
func (s Sample) moments() (mean, deviation float64) {
	var n, squares float64
	for i := range s.len() {
		if v := s.at(i); !math.IsNaN(v) && !math.IsInf(v, 0) {
			n++
			delta := v - mean
			mean += delta / n
			squares += delta * (v - mean)
		}
	}
	return mean, math.Sqrt(squares / max(n, 1))
}
