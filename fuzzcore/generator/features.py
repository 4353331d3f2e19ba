"""Every named thing that a program may use, with how often it does and what it needs."""

import fnmatch
from collections.abc import Iterator
from typing import NamedTuple

from fuzzcore.errors import InputError
from fuzzcore.expressions.operations import OPERATIONS, Fact
from fuzzcore.interpreter import float_controls
from fuzzcore.settings import check_name
from fuzzcore.spirv.enums import Op
from fuzzcore.spirv.grammar import enumerant_name
from fuzzcore.spirv.opcodes import REPLICATING, UNTYPED_CHAINS


class Feature(NamedTuple):
    name: str
    summary: str
    #: The percentage of programs that have it. In one of `ALTERNATIVES`, its weight against the others.
    weight: float = 100
    #: A program that has it draws one of these, as the percentage of places that take it.
    rates: tuple[int, ...] = (100,)
    #: Features that come before it in the table.
    needs: tuple[str, ...] = ()
    #: Vulkan's names for what a device has to offer.
    device: tuple[str, ...] = ()
    #: The least minor version of SPIR-V.
    version: int = 0
    #: Whether it comes back when a user avoids its whole group, to make room for what is favoured.
    is_basic: bool = False

    @property
    def group(self) -> str:
        return self.name.partition(".")[0]


#: A program has just one feature of each of these groups.
ALTERNATIVES = ("stage", "spirv", "invocations", "size", "depth", "theme")
#: The features that an instruction with no row among the operations shows.
BY_OPCODE: dict[int, str] = {
    Op.ConstantNull: "operand.null",
    Op.Undef: "operand.undef",
    Op.SpecConstant: "operand.specialisation",
    Op.SpecConstantTrue: "operand.specialisation",
    Op.SpecConstantFalse: "operand.specialisation",
    Op.SpecConstantOp: "operand.spec_operation",
    Op.Phi: "control.phi",
    Op.FunctionCall: "statement.call",
    **dict.fromkeys(REPLICATING.values(), "operand.replicated"),
    **dict.fromkeys(UNTYPED_CHAINS, "memory.untyped"),
}
#: Each identity: its groups of operations, the widths that it takes, and what it checks.
SUBGROUP_IDENTITIES = {
    "ids": ("", "", "an invocation's and a subgroup's number lie below their counts"),
    "scan": ("arithmetic", "i", "an inclusive scan is the exclusive one and the invocation's own value"),
    "reduce": ("arithmetic", "i", "a reduction absorbs the invocation's own value"),
    "floats": ("arithmetic", "f", "a reduction of whole floats is that of the integers"),
    "elect": ("arithmetic", "", "one invocation of each subgroup adds its share to a total"),
    "vote": ("vote", "", "all agree if none is against"),
    "ballot": ("ballot", "", "a ballot has the invocation's own bit"),
    "inverse_ballot": ("ballot", "", "an inverse ballot undoes a ballot"),
    "count": ("ballot arithmetic", "", "a ballot's bit count is a sum of ones"),
    "broadcast": ("ballot shuffle", "i", "a broadcast of the first is a shuffle from the first"),
    "last": ("ballot shuffle arithmetic", "i", "a shuffle from the last is a sum of its value alone"),
    "shuffle": ("shuffle", "i", "a shuffle from the invocation itself"),
    "shift": ("shuffleRelative", "i", "a shuffle up or down by nothing"),
    "cluster": ("clustered", "i", "a reduction over clusters of one"),
}
#: The same for the operations on values that differ by lane.
LANE_OPERATIONS = {
    "scan": ("arithmetic ballot", "i", "a reduction or a scan, against a loop over the active lanes"),
    "cluster": ("clustered ballot", "i", "a reduction over clusters, against such a loop"),
    "shuffle": (
        "shuffle shuffleRelative ballot",
        "i",
        "a shuffle, against the value of the lane that it reads",
    ),
}
_WIDTHS = {"i": (8, 16, 32, 64), "f": (16, 32, 64)}
#: The stages that the interpreter lacks, each with what a device needs for it.
ONLY_COMPILED_STAGES = {
    "stage.geometry": "geometryShader",
    "stage.tessellation_control": "tessellationShader",
    "stage.tessellation_evaluation": "tessellationShader",
    "stage.mesh": "meshShader",
}
_COMPUTE, _FEW = ("stage.compute",), ("stage.compute", "invocations.few")


def _settings() -> Iterator[Feature]:
    yield Feature("stage.compute", "a compute shader", 27, is_basic=True)
    yield Feature("stage.fragment", "a fragment shader with integer and float targets", 3)
    yield Feature("stage.vertex", "a vertex shader with flat outputs", 1)
    for name, offered in ONLY_COMPILED_STAGES.items():
        summary = f"a {name[6:].replace('_', ' ')} shader, which is only compiled"
        yield Feature(name, summary, 0.2, device=(offered,), version=4 * (name == "stage.mesh"))
    for minor, weight, vulkan in ((0, 1, ""), (3, 2, ""), (4, 1, "1.2"), (5, 1, "1.2"), (6, 1, "1.3")):
        device = (f"Vulkan {vulkan}",) if vulkan else ()
        yield Feature(f"spirv.1.{minor}", f"SPIR-V 1.{minor}", weight, device=device, is_basic=True)
    for kind, where in (("push_constant", "push constants"), ("uniform_buffer", "a uniform buffer")):
        yield Feature(f"inputs.{kind}", f"inputs in {where}", is_basic=True)
    yield Feature("inputs.storage_buffer", "inputs in a storage buffer", is_basic=True)
    yield Feature("invocations.one", "one invocation, and mostly constants", 15, is_basic=True)
    yield Feature("invocations.few", "2 to 4 invocations", 19, is_basic=True)
    rows = ("inputs.storage_buffer",)
    yield Feature(
        "invocations.many", "32 to 256 invocations, on rows of values", 66, needs=rows, is_basic=True
    )
    yield Feature("workgroups.several", "more than one workgroup", 30, needs=_COMPUTE)
    for size, weight in ((12, 6), (60, 8), (100, 10), (150, 12), (200, 12), (400, 1)):
        yield Feature(f"size.{size}", f"about {size} checked expressions", weight, is_basic=True)
    for depth, weight in ((1, 2), (2, 4), (3, 2), (4, 1)):
        yield Feature(f"depth.{depth}", f"trees up to {depth} deep", weight, is_basic=True)
    for theme, weight in (("integers", 5), ("floats", 2), ("both", 3)):
        yield Feature(f"theme.{theme}", f"operations on {theme}", weight, is_basic=True)
    yield Feature("results.storage_buffer", "results in storage buffers", is_basic=True)
    texels = "results in texel buffers, which are quicker to compile, where the survey shows that they work"
    yield Feature("results.texel_buffer", texels, 0, needs=_COMPUTE)
    yield Feature("results.widened", "narrow and wide results converted to 32 bits", rates=(30,))
    yield Feature("layout.std430", "std430 in a storage buffer, and not std140", rates=(80,))
    yield Feature("layout.scalar", "the scalar block layout", rates=(15,), device=("scalarBlockLayout",))
    yield Feature("layout.gaps", "offsets and strides that are larger than they need be", 33, (30,))
    yield Feature("layout.matrix", "matrices in buffers")
    yield Feature("interface.packed", "inputs or outputs of a stage that share a location", 70)
    yield Feature("interface.array", "arrays as a stage's inputs", 40, (30,))
    yield Feature("layout.nested", "arrays and structs in buffers, but for a storage buffer's rows")


def _types() -> Iterator[Feature]:
    for letter, noun, device in (("i", "integers", "shaderInt"), ("f", "floats", "shaderFloat")):
        for width in _WIDTHS[letter]:
            offered = () if width == 32 else (f"{device}{width}",)
            yield Feature(
                f"type.{letter}{width}", f"{width}-bit {noun}", device=offered, is_basic=width == 32
            )
    yield Feature("type.vector", "vectors")
    yield Feature("type.matrix", "matrices", needs=("type.vector",))
    yield Feature("type.array", "arrays as values")
    yield Feature("type.struct", "structs as values")
    places = (
        ("buffer", "a storage buffer", "storageBuffer{}BitAccess"),
        ("uniform", "a uniform buffer", "uniformAndStorageBuffer{}BitAccess"),
        ("push", "push constants", "storagePushConstant{}"),
    )
    for place, words, device in places:
        for width in (8, 16):
            summary = f"{width}-bit numbers in {words}"
            yield Feature(f"storage.{place}.{width}", summary, device=(device.format(width),), version=3)


def _operands() -> Iterator[Feature]:
    # The rates of these four are their weights against one another.
    yield Feature("operand.constant", "constants", rates=(10, 10, 10, 30, 80), is_basic=True)
    yield Feature("operand.uniform", "inputs that all invocations share", rates=(5, 10, 20), is_basic=True)
    yield Feature("operand.varying", "inputs that differ by invocation", rates=(5, 10, 20), is_basic=True)
    yield Feature("operand.specialisation", "specialisation constants", 25, (10, 30))
    yield Feature("operand.spec_operation", "OpSpecConstantOp", 33, (30, 90))
    yield Feature("operand.null", "OpConstantNull", 50, (30, 90))
    yield Feature("operand.null_component", "constants with a null in them", needs=("operand.null",))
    yield Feature("operand.other_sign", "unsigned types where the opcode is signed, or the reverse")
    yield Feature("operand.mixed_signs", "signed and unsigned types in one instruction", 67, (20, 80))
    yield Feature("operand.odd_width", "counts and components' numbers that are neither of 32 bits nor alike")
    yield Feature("operand.repeated", "one value twice in an expression", rates=(10, 30, 60))
    yield Feature("operand.reused", "a value that the program has already", rates=(10, 35, 60))
    yield Feature("operand.through_variable", "a value that is stored and loaded again", 33, (10, 30))
    undefined = "a value that passes through a vector whose other parts are OpUndef"
    yield Feature("operand.undef", undefined, 15, (10, 30), ("type.vector",))
    replicated = ("shaderReplicatedComposites",)
    summary = "composites that give one part for all"
    yield Feature("operand.replicated", summary, 8, (50, 100), ("type.vector",), replicated)
    constants = ("operand.constant",)
    yield Feature(
        "operand.guarded", "a count or a divisor that is brought into range", 67, (10, 25), constants
    )
    yield Feature(
        "tree.chain", "operations whose operands are constants but one", 100, (10, 40, 80), constants
    )
    yield Feature("tree.idiom", "shapes that compilers have rules for", 75, (10, 30, 80), constants)
    yield Feature("decoration.no_contraction", "NoContraction", 33, (30, 90))
    yield Feature("decoration.relaxed", "RelaxedPrecision", 20, (50,))
    yield Feature("decoration.no_wrap", "NoSignedWrap and NoUnsignedWrap", 50, (40,), version=4)
    for name, summary, weight, rates in (
        ("edges", "the sixteen edge values of a type, in a column", 100, (30, 60, 90)),
        ("small", "small numbers", 100, (15, 35, 60)),
        ("related", "numbers that are kin to those just drawn", 100, (10, 25, 45)),
        ("random", "integers of random bits", 100, (5, 20, 40)),
        ("extreme", "the least and the greatest integers", 25, (60,)),
        ("rough", "floats that are huge, tiny or inexact", 67, (8, 30)),
    ):
        yield Feature(f"values.{name}", summary, weight, rates, is_basic=True)


def _operations() -> Iterator[Feature]:
    for operation in OPERATIONS:
        for width in operation.widths:
            on = {"bool": "booleans", "aggregate": "arrays and structs"}.get(width)
            needs = () if on else (f"type.{width}",)
            on = on or f"{width[1:]}-bit {'integers' if width[0] == 'i' else 'floats'}"
            device, version = ((operation.needs,), 3) if operation.needs else ((), 0)
            if (operation.name, width) == ("Select", "aggregate"):
                version = 4
            name = f"op.{operation.name}.{width}"
            yield Feature(name, f"{operation.name} of {on}", needs=needs, device=device, version=version)
    for operation in (operation for operation in OPERATIONS if Fact.ON_SPEC_CONSTANTS in operation.facts):
        name, version = operation.name, 4 if operation.name == "UConvert" else 0
        yield Feature(
            f"spec.{name}", f"{name} as OpSpecConstantOp", needs=("operand.spec_operation",), version=version
        )


def _statements() -> Iterator[Feature]:
    """Their weights are percentages of the programs that have statements."""
    yield Feature("control.phi", "locals as phis, as optimisers leave them", 67, (50, 100))
    yield Feature("control.hints", "hints to flatten, unroll and inline, or not to", 67, (30, 90))
    yield Feature("memory.dynamic_index", "indices that are no constants", 67, (20, 60))
    yield Feature("memory.aggregate", "arrays and structs in function, private and workgroup variables")
    yield Feature("memory.odd_index", "indices of 8, 16 or 64 bits")
    yield Feature("memory.copy_logical", "arrays and structs that leave their layout whole", version=4)
    yield Feature("statement.local", "assignments to locals", 25)
    yield Feature("statement.branch", "selections, and early exits from them", 45)
    yield Feature("statement.switch", "switches", 20)
    yield Feature("control.fall_through", "cases that fall through", rates=(35,), needs=("statement.switch",))
    yield Feature("control.odd_selector", "a switch on 8, 16 or 64 bits", needs=("statement.switch",))
    yield Feature("statement.loop", "counted loops, with every comparison, step and width", 55)
    yield Feature(
        "statement.loop_exit", "a break or a continue with no selection", 20, needs=("statement.loop",)
    )
    canonical = "loops in the one form that unrollers, peelers and fusers match"
    yield Feature("control.canonical_loop", canonical, 60, (40, 90), ("statement.loop",))
    yield Feature(
        "control.continue_body", "statements in a continue construct", 40, (30, 70), ("statement.loop",)
    )
    yield Feature("statement.call", "functions with value and pointer parameters", 30)
    summary = "a selection that returns from both arms, so that nothing reaches its merge block"
    yield Feature("control.unreachable", summary, 50, (40,), ("statement.call", "statement.branch"))
    fragment = ("stage.fragment", "statement.branch")
    yield Feature("control.kill", "OpKill", rates=(20,), needs=fragment)
    terminates = ("shaderTerminateInvocation",)
    yield Feature(
        "control.terminate", "OpTerminateInvocation", rates=(20,), needs=fragment, device=terminates
    )
    demotes = ("shaderDemoteToHelperInvocation",)
    yield Feature("statement.demote", "demotion to a helper", 40, needs=fragment, device=demotes)
    yield Feature("memory.copy", "copies from one place to another", 15)
    yield Feature("memory.private", "private variables", 15)
    yield Feature("memory.table", "loads of parts of nested inputs, and of tables of constants", 25)
    copied = "a local copy of such a table, made whole or part by part, and then only read"
    yield Feature("memory.table_copy", copied, 100, (50,), ("memory.table", "memory.aggregate"))
    # One such chain keeps some passes off its whole variable, so most programs have none.
    yield Feature("memory.in_bounds", "access chains that promise to be in bounds", 20, (10, 50, 100))
    yield Feature("memory.empty_chain", "access chains with no index", 10, (25,))
    yield Feature("memory.buffer", "a buffer that is changed", 22, needs=_COMPUTE)
    yield Feature("memory.aliased", "two names for that buffer", rates=(35,), needs=("memory.buffer",))
    for name, summary, weight, device in (
        ("variable_pointer", "a pointer that is selected", 5, "variablePointersStorageBuffer"),
        ("address", "a buffer that is reached by its address", 8, "bufferDeviceAddress"),
    ):
        yield Feature(f"memory.{name}", summary, weight, needs=_COMPUTE, device=(device,), version=3)
    for name, summary, need in (
        ("pointer_phi", "a pointer that is a phi", "variable_pointer"),
        ("pointer_in_local", "a pointer that is kept in a local", "variable_pointer"),
        ("pointer_arithmetic", "OpPtrAccessChain on an address", "address"),
    ):
        yield Feature(f"memory.{name}", summary, rates=(35,), needs=(f"memory.{need}",))
    summary, aliased = "untyped pointers into a buffer", ("memory.buffer", "memory.aliased")
    yield Feature("memory.untyped", summary, 6, needs=aliased, device=("shaderUntypedPointers",), version=3)
    bytes_ = ("stage.fragment", "type.i8", "storage.buffer.8", "inputs.storage_buffer", "layout.std430")
    yield Feature(
        "memory.bytes",
        "an array of bytes, at an index that is a fragment's input",
        10,
        needs=bytes_,
        version=3,
    )
    yield Feature("memory.workgroup", "workgroup memory", 12, needs=(*_COMPUTE, "memory.aggregate"))
    stepped, cells = "OpPtrAccessChain in workgroup memory", ("memory.workgroup",)
    yield Feature("memory.workgroup_pointer", stepped, 60, (60,), cells, ("variablePointers",), version=3)
    shared = (*_FEW, "memory.aggregate")
    yield Feature("memory.barrier", "values that pass between invocations across barriers", 20, needs=shared)
    yield Feature("atomic.own", "atomics on memory that only one invocation uses", 10, needs=_COMPUTE)
    yield Feature("atomic.common", "atomics by all invocations, in any order", 8, needs=_COMPUTE)
    for place, device in (("buffer", "shaderBufferInt64Atomics"), ("workgroup", "shaderSharedInt64Atomics")):
        needs = ("atomic.own", "type.i64", *["memory.workgroup"] * (place == "workgroup"))
        yield Feature(
            f"atomic.{place}.i64", f"64-bit atomics in {place} memory", 100, (50,), needs, (device,)
        )
    adds, own = ("shaderBufferFloat32AtomicAdd",), ("type.f32", *_COMPUTE)
    yield Feature("atomic.float", "atomic sums of floats", 6, needs=own, device=adds)
    yield Feature("interface.entry_points", "a second entry point, which is never run", 6, needs=_COMPUTE)
    relaxed = ("decoration.relaxed", "statement.branch")
    yield Feature("decoration.relaxed_variable", "RelaxedPrecision on variables and phis", 10, needs=relaxed)
    narrow, offered = ("stage.fragment", "type.i16"), ("storageInputOutput16",)
    yield Feature("interface.narrow", "16-bit inputs of a stage", needs=narrow, device=offered, version=3)
    yield Feature("interface.derivative", "derivatives", 30, needs=("stage.fragment", "type.f32"))


def _images() -> Iterator[Feature]:
    vectors, sampled = ("type.vector",), ("image.sample",)
    yield Feature("image.fetch", "texel fetches and queries of size", 7, needs=vectors)
    yield Feature("image.storage", "reads, writes and atomics on an image", 7, needs=(*_COMPUTE, *vectors))
    yield Feature("image.sample", "samples of the nearest texel", 15, needs=(*vectors, "type.f32"))
    for name, summary, rate in (
        ("1d", "images of one dimension", 20),
        ("3d", "images of three dimensions", 25),
        ("arrayed", "images with layers", 25),
        ("cube", "cube maps", 25),
        ("levels", "images with several levels", 50),
        ("depth", "depth comparisons", 25),
        ("separate_sampler", "a sampler with a binding of its own", 40),
        ("offset", "constant offsets", 35),
        ("gradient", "explicit gradients", 30),
        ("projection", "projective coordinates", 15),
        ("gather", "gathers", 30),
        ("query", "queries of a sampled image's size and levels", 10),
    ):
        yield Feature(f"image.{name}", summary, rates=(rate,), needs=sampled)
    yield Feature("image.cube_array", "arrays of cubes", 100, (35,), ("image.cube",), ("imageCubeArray",))
    yield Feature("image.narrow", "coordinates and texels of 16 bits", 30, (50, 100), (*sampled, "type.f16"))
    implicit = "a level of detail that the device works out"
    yield Feature("image.implicit_level", implicit, needs=(*sampled, "stage.fragment"))
    indexing = "shaderSampledImageArray{}Indexing"
    yield Feature("descriptor.array", "arrays of images", 100, (30,), sampled, (indexing.format("Dynamic"),))
    summary, device = "an index into them that is NonUniform", (indexing.format("NonUniform"), "Vulkan 1.2")
    yield Feature("descriptor.non_uniform", summary, 100, (50,), ("descriptor.array",), device)


def _float_controls() -> Iterator[Feature]:
    """A program has one at most."""
    for mode in (enumerant_name("ExecutionMode", mode) for mode in float_controls.MODES):
        for width in _WIDTHS["f"]:
            name, device = f"mode.{mode}.f{width}", (f"shader{mode}Float{width}",)
            summary, needs = (
                f"{mode} for {width} bits, and the floats that it makes sure",
                (f"type.f{width}", *_COMPUTE),
            )
            yield Feature(name, summary, 3 if "Nan" in mode else 1, (100,), needs, device)


def _debug_info() -> Iterator[Feature]:
    yield Feature("debug.lines", "OpLine and OpNoLine", 8)
    summary, scopes = "functions, scopes and lines in NonSemantic.Shader.DebugInfo.100", ("debug.scopes",)
    yield Feature("debug.scopes", summary, 12, device=("VK_KHR_shader_non_semantic_info",))
    yield Feature("debug.variables", "DebugDeclare and DebugGlobalVariable", 80, needs=scopes)
    yield Feature("debug.values", "DebugValue", 40, needs=scopes)
    yield Feature("debug.inlined", "scopes that were inlined", 40, needs=scopes)


def _subgroups() -> Iterator[Feature]:
    in_fragments = ("SubgroupSupportedOperations.arithmetic", "SubgroupSupportedStages.fragment")
    summary = "reductions and scans of a value that all fragments share"
    yield Feature("subgroup.fragment", summary, 10, needs=("stage.fragment",), device=in_fragments, version=3)
    used = (f"SubgroupSupportedOperations.{name}" for name in ("arithmetic", "ballot", "shuffle", "vote"))
    anywhere = (*used, "SubgroupSupportedStages.compute")
    summary = "operations on values that differ by lane, in any control flow; they are not checked"
    yield Feature("subgroup.divergent", summary, 12, needs=_COMPUTE, device=anywhere, version=3)
    extended, divergent = ["shaderSubgroupExtendedTypes"], ("subgroup.divergent",)
    yield Feature("subgroup.divergent_extended", "those at any width", 100, (100,), divergent, (*extended,))
    by_lane = {f"lanes.{name}": row for name, row in LANE_OPERATIONS.items()}
    for identity, (groups, letter, summary) in (SUBGROUP_IDENTITIES | by_lane).items():
        device = [f"SubgroupSupportedOperations.{name}" for name in ("basic", *groups.split())]
        device.append("SubgroupSupportedStages.compute")
        for width in _WIDTHS.get(letter, (32,)):
            ending, needs = (f".{letter}{width}", (*_FEW, f"type.{letter}{width}")) if letter else ("", _FEW)
            phis = ("control.phi",) * (identity in by_lane)
            weight, offered = 1.5 if identity in by_lane else 0.7, (*device, *extended * (width != 32))
            yield Feature(f"subgroup.{identity}{ending}", summary, weight, (100,), needs + phis, offered, 3)


FEATURES = {
    feature.name: feature
    for part in (
        _settings,
        _types,
        _operands,
        _operations,
        _statements,
        _images,
        _subgroups,
        _float_controls,
        _debug_info,
    )
    for feature in part()
}
#: Of Vulkan's names: all that some feature needs, and what every device of Vulkan 1.1 has.
ANY_DEVICE = frozenset(name for feature in FEATURES.values() for name in feature.device)
BASELINE = frozenset({"SubgroupSupportedOperations.basic", "SubgroupSupportedStages.compute"})


def matching(pattern: str) -> tuple[str, ...]:
    """The features that a name or a shell pattern stands for. `op.SMin` stands for it at every width."""
    found = tuple(name for name in FEATURES if fnmatch.fnmatchcase(name, pattern))
    found = found or tuple(name for name in FEATURES if fnmatch.fnmatchcase(name, f"{pattern}.*"))
    try:
        if not found:
            check_name("feature", pattern[:200], FEATURES)
    except InputError as error:
        raise InputError(f"{error.cause} (`shadefuzz list features` shows them all)") from None
    return found


def with_needs(names: tuple[str, ...]) -> list[str]:
    """They come first."""
    found = list(dict.fromkeys(names))
    for name in found:
        found += (need for need in FEATURES[name].needs if need not in found)
    return found
