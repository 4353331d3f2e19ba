"""Finds the entry point of an HLSL file, which the language does not mark."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from typing import NamedTuple

from fuzzcore import InputError
from harness.readers import kinds

_STRING_OR_BRACKET = re.compile(r'"[^"\n]*"|[{};]')
_DIRECTIVE = re.compile(r"^[ \t]*#.*", re.M)
_ATTRIBUTE = re.compile(r"\[[^\[\]]*\]")
_FUNCTION = re.compile(r"\b(\w+)\s*\(")
_STRUCT = re.compile(r"\bstruct\s+(\w+)")
_BLOCK = re.compile(r"\b(cbuffer|tbuffer|namespace|class)\b")
_WORD = re.compile(r"\w+")
#: The words of a name such as `PSMain` or `main_vs`.
_PART_OF_NAME = re.compile("[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_MAIN = re.compile("(?<!do)(?<!re)main", re.I)


class _Definition(NamedTuple):
    """What stands before a pair of outermost braces, and what stands between them."""

    head: str
    body: str

    @property
    def function(self) -> str:
        """Its name, or "" if it is no function."""
        declaration = _ATTRIBUTE.sub(" ", self.head)
        found = _FUNCTION.search(declaration.partition("=")[0])
        return found[1] if found and not _BLOCK.search(declaration) else ""


def entry_point(text: str, stage: str) -> str:
    """`text` has been preprocessed, and `stage` is glslang's suffix for it.

    It is `main`. Otherwise it is a function that has the stage's attributes or semantics, or that is named
    like an entry point. Of several, one that no other uses is preferred, and then the name decides.
    """
    definitions = list(_definitions(_DIRECTIVE.sub("", text)))
    functions = {definition.function: definition for definition in definitions if definition.function}
    if "main" in functions:
        return "main"
    structs = {found[1]: d.body for d in definitions if (found := _STRUCT.search(d.head))}
    uses = Counter(word for d in definitions for word in {*_WORD.findall(d.head + d.body)} - {d.function})

    def fits_stage(name: str) -> bool:
        head = functions[name].head
        members = (structs.get(word, "") for word in _WORD.findall(head))
        return kinds.stage_of_code(" ".join([head, *members])) == stage

    def names_stage(name: str) -> bool:
        return any(kinds.STAGE_WORDS.get(word.lower()) == stage for word in _PART_OF_NAME.findall(name))

    names = [name for name in functions if fits_stage(name) or _MAIN.search(name) or names_stage(name)]
    preferences: list[Callable[[str], object]] = [
        lambda n: not uses[n],
        fits_stage,
        _MAIN.search,
        names_stage,
    ]
    for is_preferred in preferences:
        names = list(filter(is_preferred, names)) or names
    if len(names) != 1:
        found_ = (
            f"it could be any of {', '.join(sorted(names)):.200}" if names else "no function looks like one"
        )
        raise InputError(f"its entry point cannot be told: {found_}; name one function main")
    return names[0]


def _definitions(text: str) -> Iterator[_Definition]:
    depth = start = opening = 0
    for found in _STRING_OR_BRACKET.finditer(text):
        if found[0] == "{":
            opening, depth = opening if depth else found.start(), depth + 1
        elif found[0] == "}" and depth:
            depth -= 1
            if not depth:
                yield _Definition(text[start:opening], text[opening : found.end()])
        if found[0] in ("}", ";") and not depth:
            start = found.end()
