"""A script's lines and words, with comments dropped and continued lines joined."""

import re
from collections.abc import Callable, Collection, Iterator

from fuzzcore import InputError
from fuzzcore.settings import check_name
from harness.model.elements import Number
from harness.model.shader import Tolerance

_INTEGER = re.compile(r"[+-]?(0[xX][0-9a-fA-F]{1,16}|[0-9]{1,25})")
_FLOAT = re.compile(r"([+-]?(?:(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[+-]?[0-9]+)?|nan|inf))f?", re.I)


def parse_number(word: str) -> Number | None:
    if _INTEGER.fullmatch(word):
        # A minus zero is a float's.
        return -0.0 if word == "-0" else int(word, 16 if "x" in word.lower() else 10)
    found = _FLOAT.fullmatch(word)
    return float(found[1]) if found else None


class Tokens:
    def __init__(self, text: str, separators: str = "") -> None:
        self._lines = text.split("\n")
        self._spaces = str.maketrans(separators, " " * len(separators))
        self._next = 0
        self._words: list[str] = []
        #: The number of the line on which the current words start.
        self.line = 0

    def next_line(self) -> bool:
        """Go on to the next line with words. Every word of this one must have been taken."""
        if self._words:
            raise InputError(f"{self._words[-1]!r:.40} is not expected here")
        while not self._words and self._next < len(self._lines):
            self.line, words = self._next + 1, ["\\"]
            while words and words[-1].endswith("\\"):
                words[-1:] = words[-1][:-1].split()
                if self._next < len(self._lines):
                    words += self._lines[self._next].partition("#")[0].translate(self._spaces).split()
                    self._next += 1
            self._words = words[::-1]
        return bool(self._words)

    def block(self, what: str) -> Iterator[str]:
        """The first word of each line, up to `END`."""
        while self.next_line():
            if self.accept("END"):
                return
            yield self.word()
        raise InputError(f"{what} has no END")

    def raw(self, is_end: Callable[[str], bool]) -> str:
        """The following lines as they are, up to the one that ends them or the end of the script."""
        start = self._next
        while self._next < len(self._lines) and not is_end(self._lines[self._next]):
            self._next += 1
        return "\n".join(self._lines[start : self._next]) + "\n"

    def peek(self) -> str:
        return self._words[-1] if self._words else ""

    def rest(self) -> list[str]:
        words, self._words = self._words[::-1], []
        return words

    def word(self, what: str = "a name") -> str:
        if not self._words:
            raise InputError(f"the line ends where {what} is expected")
        return self._words.pop()

    def accept(self, word: str) -> bool:
        return self.peek() == word and bool(self._words.pop())

    def expect(self, word: str) -> None:
        if (found := self.word(word)) != word:
            raise InputError(f"expected {word}, not {found!r:.40}")

    def one_of(self, what: str, known: Collection[str]) -> str:
        word = self.word(f"a {what}")
        check_name(what, word, known)
        return word

    def switch(self) -> bool:
        return self.one_of("setting", ("on", "off")) == "on"

    def number(self) -> Number:
        word = self.word("a number")
        number = parse_number(word)
        if number is None:
            raise InputError(f"expected a number, not {word!r:.40}")
        return number

    def finite(self) -> float:
        number = self.number()
        if not abs(number) < 1e30:
            raise InputError(f"{number} is out of range")
        return float(number)

    def integer(self, least: int = 0, most: int = 0xFFFFFFFF) -> int:
        number = self.number()
        if number % 1 or not least <= number <= most:
            raise InputError(f"expected a whole number from {least} to {most}, not {number}")
        return int(number)

    def integer_after(self, keyword: str, least: int = 0, most: int = 0xFFFFFFFF) -> int:
        self.expect(keyword)
        return self.integer(least, most)

    def numbers(self) -> list[Number]:
        """At least one, and all that follow on the line."""
        numbers = [self.number()]
        while (number := parse_number(self.peek())) is not None:
            numbers.append(number)
            self._words.pop()
        return numbers

    def tolerances(self) -> tuple[Tolerance, ...]:
        found = []
        while (amount := parse_number(self.peek().removesuffix("%"))) is not None:
            found.append(Tolerance(amount, self.word().endswith("%") or self.accept("%")))
        if not 1 <= len(found) <= 4:
            raise InputError("expected one to four tolerances")
        return tuple(found)
