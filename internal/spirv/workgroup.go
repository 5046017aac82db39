package spirv

// WorkGroup returns the size of the module's work group and the bytes of its shared memory, given its specialization
// constants by id. What it cannot work out, such as a structure, counts as zero, so neither is ever too large.
func (c Code) WorkGroup(constants []uint32) (size [3]uint32, sharedBytes uint64) {
	e := evaluator{given: map[uint32]uint32{}, values: map[uint32]uint32{}, parts: map[uint32][]uint32{}}
	bytes := map[uint32]uint64{} // of each type, or for a pointer of what it points to
	var sizeIDs []uint32
	var builtInSize uint32
	for _, in := range instructions(c[headerWords:]) {
		if in.op() == opFunction {
			break
		}
		switch id := in.word(1); in.op() {
		case opExecutionMode:
			if in.word(2) == modeLocalSize {
				copy(size[:], in[3:])
			}
		case opExecutionModeID:
			if in.word(2) == modeLocalSizeID {
				sizeIDs = in[3:]
			}
		case opDecorate:
			if kind, n := in.word(2), in.word(3); kind == decorationSpecID && int64(n) < int64(len(constants)) {
				e.given[id] = constants[n]
			} else if kind == decorationBuiltIn && n == builtInWorkGroupSize {
				builtInSize = id
			}
		case opTypeInt, opTypeFloat:
			bytes[id] = uint64(in.word(2) / 8)
		case opTypeVector, opTypeMatrix:
			bytes[id] = bytes[in.word(2)] * uint64(in.word(3))
		case opTypeArray:
			bytes[id] = bytes[in.word(2)] * uint64(e.values[in.word(3)])
		case opTypePointer:
			bytes[id] = bytes[in.word(3)]
		case opVariable:
			if in.word(3) == workGroupStorage {
				sharedBytes += bytes[id]
			}
		default:
			e.declare(in)
		}
	}
	if builtInSize != 0 { // which overrides the modes
		sizeIDs = e.parts[builtInSize]
	}
	for i := range min(len(sizeIDs), len(size)) {
		size[i] = e.values[sizeIDs[i]]
	}
	return size, sharedBytes
}

// An evaluator works out constants, by their ids, in the unsigned arithmetic of which shaders make their sizes.
type evaluator struct {
	given  map[uint32]uint32   // by specialization
	values map[uint32]uint32   // of scalars; those that are absent are unknown
	parts  map[uint32][]uint32 // the ids in composites
}

// declare takes note of an instruction, if it declares a constant.
func (e *evaluator) declare(in instruction) {
	id := in.word(2)
	switch in.op() {
	case opConstantTrue, opSpecConstantTrue:
		e.values[id] = 1
	case opConstantFalse, opSpecConstantFalse, opConstant, opSpecConstant:
		e.values[id] = in.word(3)
	case opConstantComposite, opSpecConstantComposite:
		e.parts[id] = in[min(3, len(in)):]
		return
	case opSpecConstantOp:
		if value, known := e.apply(in.word(3), in.word(4), in.word(5), in.word(6)); known {
			e.values[id] = value
		}
		return
	default:
		return
	}
	if value, ok := e.given[id]; ok {
		e.values[id] = value
	}
}

// apply returns the result of an operation on up to three operands.
func (e *evaluator) apply(op, x, y, z uint32) (value uint32, known bool) {
	a, knownA := e.values[x]
	b, knownB := e.values[y]
	switch op {
	case opCompositeExtract:
		if parts := e.parts[x]; int64(y) < int64(len(parts)) {
			value, known = e.values[parts[y]]
		}
		return value, known
	case opSelect:
		if a == 0 {
			b, knownB = e.values[z]
		}
		value = b
	case opIAdd:
		value = a + b
	case opISub:
		value = a - b
	case opIMul:
		value = a * b
	case opUDiv:
		value, knownB = a/max(b, 1), b != 0
	case opBitwiseOr, opLogicalOr:
		value = a | b
	case opLogicalAnd:
		value = truth(a != 0 && b != 0)
	case opIEqual:
		value = truth(a == b)
	case opINotEqual:
		value = truth(a != b)
	case opUGreaterThan:
		value = truth(a > b)
	case opULessThan:
		value = truth(a < b)
	default:
		return 0, false
	}
	return value, knownA && knownB
}

func truth(b bool) uint32 {
	if b {
		return 1
	}
	return 0
}
