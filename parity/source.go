package parity

import (
	"errors"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/aten/aten"
	"github.com/aten/aten/internal/agree"
	"github.com/aten/aten/replay"
	"github.com/aten/aten/tensor"
)

// A round is one place in the order of an operator's calls.
type round struct {
	scale   scale
	spoiled bool // an argument is made odd
	queued  bool // an input is written by calls just before
}

// rounds repeat for as many calls as are asked for. Small calls come first, since their failures are easier to read.
var rounds = []round{
	{scale: tiny}, {scale: small}, {scale: tiny, spoiled: true}, {scale: small, queued: true},
	{scale: edge}, {scale: tiny}, {scale: small}, {scale: edge},
	{scale: small, spoiled: true}, {scale: edge, queued: true}, {scale: tiny}, {scale: large},
}

// dtypeOrder is taken in turn. Its length shares no factor with that of rounds.
var dtypeOrder = []tensor.DType{
	tensor.Float32, tensor.Int64, tensor.Float16, tensor.Float32, tensor.Bool, tensor.Float64, tensor.Int32,
	tensor.Float32, tensor.BFloat16, tensor.Uint8, tensor.Float32, tensor.Int8, tensor.Int16,
}

// attempts bounds the guesses for one round.
const attempts = 150

// spoiledCalls is how many calls a spoiled round has.
const spoiledCalls = 3

// A source draws the calls of one operator. Each depends only on the seed, the operator's name and its number.
type source struct {
	name   string // of the operator, or Sequences
	seed   uint64
	dtypes []tensor.DType
	// starting is told of each call before the CPU makes it.
	starting func(*replay.Case)
}

func (src *source) rand(n int) *rand.Rand {
	h := fnv.New64a()
	fmt.Fprint(h, src.name, "/", n)
	return rand.New(rand.NewPCG(src.seed, h.Sum64()))
}

// calls returns the calls of round n, with what the CPU does: one that it
// accepts, if any guess is, and its twin; and before those the first small one that it rejects.
// A spoiled round has a few of either kind. Negative rounds are spare, and tiny.
func (src *source) calls(n int) []*agree.Reference {
	switch {
	case src.name == Sequences:
		return src.sequence(n)
	case n < 0:
		return src.drawRound(n, round{scale: tiny})
	}
	return src.drawRound(n, rounds[n%len(rounds)])
}

// id names a call by its operator, the seed, its round, and which guess it was.
func (src *source) id(n, attempt int) string {
	return fmt.Sprintf("%s/%d.%d.%d", src.name, src.seed, n, attempt)
}

func parseID(id string) (name string, n int, ok bool) {
	name, numbers, _ := strings.Cut(id, "/")
	_, err := fmt.Sscanf(numbers, "%d.%d.", new(uint64), &n)
	return name, n, err == nil
}

func (src *source) drawRound(n int, r round) (found []*agree.Reference) {
	op, err := aten.Lookup(src.name)
	if err != nil {
		return nil // it was removed meanwhile
	}
	rng := src.rand(n)
	turn := src.rand(0).IntN(len(dtypeOrder)) + max(n, -n)
	for attempt := range attempts {
		d := &draw{Rand: rng, schema: op.Schema(), scale: r.scale, dtypes: src.dtypes}
		d.dtype, d.flavour = dtypeOrder[turn%len(dtypeOrder)], pick(d, flavours...)
		if attempt >= 12 || r.scale == large && n < len(rounds) || !slices.Contains(src.dtypes, d.dtype) {
			d.dtype = src.likelyDType(d, attempt)
		}
		if attempt >= attempts*2/3 {
			d.scale = min(d.scale, small)
		}
		d.fill()
		if r.spoiled && !d.isAccepted() {
			continue
		} else if r.spoiled {
			d.spoil()
		}
		wantRejected := r.spoiled || len(found) == 0 && r.scale <= small
		s := d.plausible(wantRejected, r.scale > tiny && !r.spoiled && attempt < attempts-10)
		if s == nil {
			continue
		}
		switch ref := src.reference(s, r, src.id(n, attempt)); {
		case ref == nil:
		case r.spoiled && len(found) == spoiledCalls-1:
			return append(found, ref)
		case !r.spoiled && !replay.IsRejection(ref.Err):
			return append(append(found, ref), src.twin(s, r, src.id(n, attempt+1))...)
		case wantRejected:
			found = append(found, ref)
		}
	}
	return found
}

// reference fills a sketch and makes the call on the CPU. It returns nil if no backend can be held to the outcome.
func (src *source) reference(s *sketch, r round, id string) *agree.Reference {
	c := s.complete()
	c.ID, c.Random, c.Guard = id, &replay.Stream{Key: s.d.Uint32(), Counter: s.d.Uint64()}, !r.queued
	if r.queued {
		s.d.queueInput(c)
	}
	src.starting(c)
	ref, err := agree.OnCPU(c)
	if err != nil || errors.Is(ref.Err, aten.ErrOutOfMemory) || !s.d.canJudge(ref) {
		return nil
	}
	return ref
}

// twin returns the call of a sketch again, with more awkward elements. A backend that
// compiles a kernel for each layout and dtype, at far more cost than a call, has that one already.
func (src *source) twin(s *sketch, r round, id string) []*agree.Reference {
	if r.scale == large || len(s.Storages) == 0 {
		return nil
	}
	if s.d.flavour == special || s.d.flavour != whole && s.d.dtype.IsInt() {
		s.d.flavour = whole
	} else {
		s.d.flavour = special
	}
	if ref := src.reference(s, r, id); ref != nil {
		return []*agree.Reference{ref}
	}
	return nil
}

// likelyDType returns a dtype for when the one whose turn it is will not do. Float32 comes first.
func (src *source) likelyDType(d *draw, attempt int) tensor.DType {
	if slices.Contains(src.dtypes, tensor.Float32) && (attempt < 12 || d.chance(0.3)) {
		return tensor.Float32
	}
	return pick(d, src.dtypes...)
}

// isAccepted reports whether the meta device finds nothing wrong with d.
func (d *draw) isAccepted() bool {
	s := d.sketch()
	if s == nil {
		return false
	}
	_, err := resultShapes(s.Case)
	return !replay.IsRejection(err)
}

// plausible tries d on the meta device, which is cheap, and returns its sketch if it is worth making in earnest.
// Empty out arguments usually take the shapes of the results.
func (d *draw) plausible(wantRejected, wantElements bool) *sketch {
	s := d.sketch()
	if s == nil {
		return nil
	}
	shapes, err := resultShapes(s.Case)
	if replay.IsRejection(err) && !wantRejected {
		return nil
	}
	total := 0
	for _, shape := range shapes {
		total += min(tensor.Numel(shape), maxElements+1)
	}
	if total > maxElements || len(shapes) > 200 || wantElements && total == 0 && len(shapes) > 0 {
		return nil
	}
	if d.chance(0.75) && d.sizeOuts(shapes) {
		s = d.sketch()
	}
	return s
}

// sizeOuts gives the out arguments the given shapes, and reports whether there are as many of each.
func (d *draw) sizeOuts(shapes [][]int) bool {
	var outs []*operand
	for i, a := range d.args {
		if d.schema.Args[i].IsOut() && a.tensor != nil {
			outs = append(outs, a.tensor)
		}
	}
	if len(outs) == 0 || len(outs) != len(shapes) {
		return false
	}
	for i, o := range outs {
		o.shape = shapes[i]
	}
	return true
}

func resultShapes(c *replay.Case) (shapes [][]int, _ error) {
	call, err := c.Load("meta")
	if err != nil {
		return nil, err
	}
	defer call.Release()
	s := aten.NewScope()
	defer s.Close()
	s.SetGenerator(tensor.NewGenerator(0))
	results, err := call.Do(s)
	for _, r := range results {
		for t := range r.EachTensor {
			shapes = append(shapes, t.Sizes())
		}
	}
	return shapes, err
}

// canJudge reports whether all correct backends give about the same for a call. They
// do not where a partial sum or product overflows in one order and not in another.
func (d *draw) canJudge(ref *agree.Reference) bool {
	switch {
	case ref.Work.Multiplies() && d.scale > tiny:
		return d.flavour == nearOne
	case ref.Work.Accumulates():
		return d.flavour != extreme
	}
	return true
}
