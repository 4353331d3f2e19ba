"""A host on another machine, which a command such as `ssh board` reaches.

Nothing of ours is installed there. The command starts a shell, the shell starts Python, and Python is sent
the runner's source. That machine judges crashes and hangs itself, so silence is never a hang.
"""

import contextlib
import functools
import importlib.util
import io
import os
import shlex
import signal
import socket
import subprocess
import tempfile
import weakref
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn

from fuzzcore import InputError
from harness.model.result import Result, RunnerFaultError
from harness.runner.host import START_SECONDS, Host
from harness.runner.protocol import frame, read_frame
from harness.system import process
from harness.system.files import Stamps
from harness.targets.base import TargetError

#: How much longer than its own time limit an answer may take.
SILENCE_SECONDS = 60
#: What the command may need of our environment to log in.
_INHERITED = ("PATH", "HOME", "USER", "LOGNAME", "SSH_AUTH_SOCK", "KRB5CCNAME")
#: A login may print anything before this line.
_READY = b"shadefuzz is ready\n"
_BOOTSTRAP = f"""
import io, signal, sys, tempfile, zipfile
if sys.version_info < (3, 11):
    sys.exit("shadefuzz needs Python 3.11 or later there")
try:
    import _cffi_backend
except ImportError:
    sys.exit("shadefuzz needs Python's cffi there, which Debian has in python3-cffi-backend")
for number in signal.SIGHUP, signal.SIGTERM:
    signal.signal(number, lambda *_: sys.exit())
print(flush=True)
sys.stdout.buffer.write({_READY!r})
sys.stdout.flush()
with tempfile.TemporaryDirectory(prefix="shadefuzz-") as folder:
    zipfile.ZipFile(io.BytesIO(sys.stdin.buffer.read(int(sys.argv[1])))).extractall(folder)
    sys.path.insert(0, folder)
    from harness.runner.agent import main
    main()
"""


@functools.cache
def _source() -> bytes:
    """The `vulkan` package is plain Python, so it goes along."""
    root, stream = Path(__file__).parents[2], io.BytesIO()
    vulkan = importlib.util.find_spec("vulkan")
    assert vulkan and vulkan.origin
    ours = [root / "fuzzcore", *(root / "harness" / name for name in ("model", "runner", "system"))]
    folders = [
        *((root, folder) for folder in ours),
        (Path(vulkan.origin).parents[1], Path(vulkan.origin).parent),
    ]
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(root / "harness" / "__init__.py", "harness/__init__.py")
        for top, folder in folders:
            for file in (file for file in folder.rglob("*") if file.suffix in (".py", ".json")):
                archive.write(file, file.relative_to(top))
    return stream.getvalue()


class _Link:
    def __init__(self, command: Sequence[str]) -> None:
        self.channel, theirs = socket.socketpair()
        self.stream, self.owner = self.channel.makefile("rb"), os.getpid()
        self._said = tempfile.TemporaryFile()  # noqa: SIM115
        with theirs:
            self._process = subprocess.Popen(
                [process.find_program(command[0]), *command[1:], "sh"],
                stdin=theirs.fileno(),
                stdout=theirs.fileno(),
                stderr=self._said,
                env={name: os.environ[name] for name in _INHERITED if name in os.environ},
                start_new_session=True,
            )

    def boot(self) -> None:
        """The source follows only when Python has started, since the shell may read ahead."""
        self.channel.settimeout(START_SECONDS)
        words = ["python3", "-I", "-c", _BOOTSTRAP, str(len(_source()))]
        self.channel.sendall(f"exec {shlex.join(words)}\n".encode())
        while (line := self.stream.readline(4096)) != _READY:
            if not line:
                raise EOFError
        self.channel.sendall(_source())

    def end(self) -> str:
        """Gives the command's last words."""
        self.stream.close()
        self.channel.close()
        if self.owner == os.getpid():
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._process.wait(2)
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()
        with self._said as said:
            said.seek(max(0, said.seek(0, os.SEEK_END) - 400))
            return " ".join(said.read().decode(errors="replace").split())


class RemoteHost(Host):
    """The link outlasts each runner, and is made again when it has been lost."""

    is_here = False

    def __init__(self, target: str, command: Sequence[str]) -> None:
        super().__init__()
        self._target, self._command = target, command
        self._link: _Link | None = None

    def start(
        self, arguments: Sequence[str], env: dict[str, str], wrapper: Sequence[str] = ()
    ) -> dict[str, Any]:
        return dict(self._call(START_SECONDS, "start", arguments, env, wrapper))

    def run(self, request: object, seconds: float) -> Result | None:
        """A shader may take the whole machine down, so a link that is lost during a run is a failure."""
        try:
            found = self._call(seconds, "run", request, seconds)
        except TargetError:
            if self._link:
                raise
            return Result(
                "crash", "the machine stopped answering", doubt="the link to it may have failed instead"
            )
        return found if isinstance(found, Result) else None

    def frames(
        self, arguments: Sequence[str], env: dict[str, str], request: object, seconds: float, is_hang: bool
    ) -> str:
        return str(
            self._call(2 * START_SECONDS + seconds, "frames", arguments, env, request, seconds, is_hang)
        )

    def close(self) -> None:
        if self._link and self._link.owner == os.getpid():
            with contextlib.suppress(TargetError):
                self._call(0, "close")

    def stamps(self, files: Sequence[str]) -> Stamps:
        return list(self._call(0, "stamps", files))

    def digests(self, files: Sequence[str]) -> list[str]:
        return list(self._call(START_SECONDS, "digests", files))

    def driver_files(
        self, icd: str, loaded: Sequence[str], env: dict[str, str]
    ) -> tuple[list[str], list[str]]:
        own, linked = self._call(START_SECONDS, "driver_files", icd, loaded, env)
        return own, linked

    def _call(self, seconds: float, method: str, *arguments: object) -> Any:
        try:
            link = self._link if self._link and self._link.owner == os.getpid() else self._connect()
            link.channel.settimeout(seconds + SILENCE_SECONDS)
            link.channel.sendall(frame((method, arguments)))
            ending, answer = read_frame(link.stream.read)
        except InputError as error:
            raise TargetError(self._target, error.cause) from None
        except TimeoutError:
            self._lose("it does not answer")
        except (EOFError, OSError):
            self._lose("it has ended")
        except BaseException:
            self._drop()  # The answer that is on its way would be taken for the next one.
            raise
        if ending == "fault":
            raise RunnerFaultError(answer)
        if ending == "outage":
            raise TargetError(self._target, answer)
        return answer

    def _connect(self) -> _Link:
        self._drop()
        link = self._link = _Link(self._command)
        self._end = weakref.finalize(self, link.end)
        link.boot()
        return link

    def _drop(self) -> str:
        link, self._link = self._link, None
        return (link and self._end()) or ""

    def _lose(self, how: str) -> NoReturn:
        cause = f"the link through {shlex.join(self._command)} is lost: {self._drop() or how}"
        raise TargetError(self._target, cause) from None
