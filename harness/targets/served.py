"""A compiler in a long-lived runner process, on this machine or another."""

import abc
from typing import Any

from harness.model.result import Result
from harness.runner.host import Host
from harness.targets.base import Configured, TargetError

#: How much of each end of a failed start's output goes into the error.
_SAID = 300


class Served(Configured):
    _host: Host
    #: The one Vulkan driver that its process sees, if it needs any.
    icd = ""

    @abc.abstractmethod
    def _arguments(self) -> tuple[str, ...]:
        """The module that calls `harness.runner.serving.serve`, and the words for it."""

    def _greeted(self, greeting: dict[str, Any]) -> None:
        """Is told what each new runner says of itself, even if that is an error."""

    def close(self) -> None:
        self._host.close()

    def _environment(self) -> dict[str, str]:
        return dict.fromkeys(("VK_DRIVER_FILES", "VK_ICD_FILENAMES"), self.icd) | dict(self._whole_env)

    def _ask(self, request: object, seconds: float) -> Result:
        if (result := self._host.run(request, seconds)) is None:
            self._start()
            if (result := self._host.run(request, seconds)) is None:
                raise TargetError(self.name, "its runner ends as soon as it has started")
        return self._reported(result)

    def _frames(self, request: object, seconds: float, is_hang: bool) -> str:
        return self._masked(
            self._host.frames(self._arguments(), self._environment(), request, seconds, is_hang)
        )

    def _start(self) -> None:
        if self.icd and not self._host.stamps([self.icd]):
            raise TargetError(self.name, f"the driver's file {self.icd} does not exist")
        counting = self._edge_map.env if self._host.is_here else {}
        greeting = self._host.start(self._arguments(), counting | self._environment())
        self._greeted(greeting)
        if "error" in greeting:
            self.close()
            said = self._masked(greeting.get("said", ""))
            lines = dict.fromkeys(" ".join(line.split()) for line in said.splitlines())
            cause = "; ".join([self._masked(greeting["error"]), *filter(None, lines)])
            if len(cause) > 2 * _SAID:
                cause = f"{cause[:_SAID]} … {cause[-_SAID:]}"
            what = f"the driver {self.icd}" if self.icd else "it"
            raise TargetError(self.name, f"{what} cannot be used: {cause}")
