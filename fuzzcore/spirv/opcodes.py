"""Sets of opcodes that the specification treats alike."""

from fuzzcore.spirv.enums import Op
from fuzzcore.spirv.grammar import FORMS, opcodes_in

BRANCHES = frozenset({Op.Branch, Op.BranchConditional, Op.Switch})
RETURNS = frozenset({Op.Return, Op.ReturnValue})
EARLY_TERMINATORS = frozenset({Op.Kill, Op.Unreachable, Op.TerminateInvocation})
TERMINATORS = (
    BRANCHES
    | RETURNS
    | EARLY_TERMINATORS
    | {Op.IgnoreIntersectionKHR, Op.TerminateRayKHR, Op.EmitMeshTasksEXT, Op.AbortKHR}
)
MERGES = frozenset({Op.SelectionMerge, Op.LoopMerge})
VARIABLES = frozenset({Op.Variable, Op.UntypedVariableKHR})
ACCESS_CHAINS = frozenset({Op.AccessChain, Op.InBoundsAccessChain})
#: Their first operand is the type that the base is taken to point to.
UNTYPED_CHAINS = frozenset({Op.UntypedAccessChainKHR, Op.UntypedInBoundsAccessChainKHR})
#: These give a pointer into the same memory as their first operand, if that is a pointer.
DERIVES_POINTER = ACCESS_CHAINS | {Op.CopyObject}
PLAIN_ACCESSES = frozenset({Op.Load, Op.Store, Op.CopyMemory})
BIT_FIELDS = frozenset({Op.BitFieldInsert, Op.BitFieldSExtract, Op.BitFieldUExtract})
EXTENDED = frozenset({Op.ExtInst, Op.ExtInstWithForwardRefsKHR})
LINES = frozenset({Op.Line, Op.NoLine})
NAMES = frozenset({Op.Name, Op.MemberName})
ANNOTATIONS = opcodes_in("Annotation")
ATOMICS = opcodes_in("Atomic")
WRITES = ATOMICS - {Op.AtomicLoad} | {Op.Store, Op.CopyMemory, Op.ImageWrite}
TYPES = frozenset(code for code, form in FORMS.items() if form.name.startswith("OpType") and form.has_result)

#: Constants whose value is known now. A specialisation constant's is not.
CONSTANTS = frozenset({Op.Constant, Op.ConstantTrue, Op.ConstantFalse, Op.ConstantComposite, Op.ConstantNull})
SPEC_CONSTANTS = frozenset(
    {Op.SpecConstant, Op.SpecConstantTrue, Op.SpecConstantFalse, Op.SpecConstantComposite, Op.SpecConstantOp}
)
#: By the opcode that lists every part of a composite: the one that gives one part for all.
REPLICATING: dict[int, int] = {
    Op.ConstantComposite: Op.ConstantCompositeReplicateEXT,
    Op.SpecConstantComposite: Op.SpecConstantCompositeReplicateEXT,
    Op.CompositeConstruct: Op.CompositeConstructReplicateEXT,
}

#: What comes before the annotations.
PREAMBLE = (opcodes_in("Mode-Setting", "Debug") - LINES) | {
    Op.Extension,
    Op.ExtInstImport,
    Op.SamplerImageAddressingModeNV,
}
