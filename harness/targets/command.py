"""Any program as a target."""

from collections.abc import Mapping, Sequence

from harness.system.config import Tools
from harness.targets.base import Options, Target
from harness.targets.program import INPUT, OUTPUT, ProgramTarget


class CommandTarget(ProgramTarget):
    """Any program. One that makes SPIR-V writes it to `{output}`."""

    kind = "command"

    def __init__(
        self,
        name: str,
        tools: Tools,
        words: Sequence[str],
        version_words: Sequence[str],
        env: Mapping[str, str],
        checker: Target | None,
        makes_spirv: bool,
    ) -> None:
        super().__init__(name, tools, words[0], env, checker if makes_spirv else None)
        self._words, self._version_words, self._makes_spirv = words, version_words, makes_spirv

    def version_command(self) -> Sequence[str]:
        return self._version_words

    def command(self, spirv: bytes, options: Options) -> list[str]:
        return [word.replace("{input}", INPUT).replace("{output}", OUTPUT) for word in self._words]

    def module_from(self, output: bytes, spirv: bytes, options: Options) -> bytes | None:
        return output if self._makes_spirv else None

    def check_commands(self, spirv: bytes, options: Options) -> list[tuple[str, ...]]:
        return super().check_commands(spirv, options) if self._makes_spirv else []
