package spirv

// The header of a module.
const (
	magic       = 0x07230203
	versionWord = 1
	boundWord   = 3
	headerWords = 5
	version14   = 0x00010400
)

// Version16 is SPIR-V 1.6, which came with Vulkan 1.3.
const Version16 = 0x00010600

// Opcodes.
const (
	opName                  = 5
	opEntryPoint            = 15
	opExecutionMode         = 16
	opCapability            = 17
	opTypeVoid              = 19
	opTypeInt               = 21
	opTypeFloat             = 22
	opTypeVector            = 23
	opTypeMatrix            = 24
	opTypeArray             = 28
	opTypePointer           = 32
	opTypePipe              = 38 // the last of the core types
	opConstantTrue          = 41
	opConstantFalse         = 42
	opConstant              = 43
	opConstantComposite     = 44
	opSpecConstantTrue      = 48
	opSpecConstantFalse     = 49
	opSpecConstant          = 50
	opSpecConstantComposite = 51
	opSpecConstantOp        = 52
	opFunction              = 54
	opFunctionParameter     = 55
	opFunctionEnd           = 56
	opFunctionCall          = 57
	opVariable              = 59
	opDecorate              = 71
	opCompositeExtract      = 81
	opIAdd                  = 128
	opISub                  = 130
	opIMul                  = 132
	opUDiv                  = 134
	opLogicalOr             = 166
	opLogicalAnd            = 167
	opSelect                = 169
	opIEqual                = 170
	opINotEqual             = 171
	opUGreaterThan          = 172
	opULessThan             = 176
	opBitwiseOr             = 197
	opLabel                 = 248
	opReturn                = 253
	opReturnValue           = 254
	opExecutionModeID       = 331
	opTypeMatrixKHR         = 4456
	opMatrixReduce          = 5366
	opMatrixPerElement      = 5369
	opTypeTensorLayout      = 5370
	opTypeTensorView        = 5371
)

// Operands.
const (
	computeModel         = 5
	workGroupStorage     = 4
	decorationSpecID     = 1
	decorationBuiltIn    = 11
	builtInWorkGroupSize = 25

	modeLocalSize       = 17
	modeLocalSizeID     = 38
	modeDenormPreserve  = 4459
	modeSpecialPreserve = 4461

	capabilityDenormPreserve  = 4464 // the first of the float controls
	capabilitySpecialPreserve = 4466
	capabilityRoundToZero     = 4468 // and the last
	capabilityFloatControls2  = 6029
)
