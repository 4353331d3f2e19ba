"""The instructions of NonSemantic.Shader.DebugInfo.100 that we write or look for."""

import enum

EXTENSION, SET = "SPV_KHR_non_semantic_info", "NonSemantic.Shader.DebugInfo.100"
#: Later versions of the set only add to it.
ANY_VERSION = SET.removesuffix("100")


class Debug(enum.IntEnum):
    InfoNone = 0
    CompilationUnit = 1
    TypeBasic = 2
    TypePointer = 3
    TypeArray = 5
    TypeVector = 6
    TypeFunction = 8
    TypeComposite = 10
    TypeMember = 11
    GlobalVariable = 18
    Function = 20
    LexicalBlock = 21
    Scope = 23
    NoScope = 24
    InlinedAt = 25
    LocalVariable = 26
    Declare = 28
    Value = 29
    Operation = 30
    Expression = 31
    Source = 35
    FunctionDefinition = 101
    Line = 103
    NoLine = 104
    BuildIdentifier = 105
    EntryPoint = 107
    TypeMatrix = 108
