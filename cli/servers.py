"""A private Postgres and Redis on Unix sockets in a data folder."""

import contextlib
import fcntl
import os
import pwd
import re
import shutil
import signal
import subprocess
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any
from urllib.parse import quote

from fuzzcore import InputError
from harness.system.process import dies_with_parent
from harness.system.tools import scratch_folder

#: A Unix socket's path holds about 100 bytes, and the socket's own name takes some.
_LONGEST_FOLDER = 70
_START_SECONDS = 120
_GOING_AWAY_SECONDS = 90
_HELD = re.compile(r"lock file .* already exists|pre-existing shared memory block")
_ROLE = "shadefuzz"
_DEBIAN = Path("/usr/lib/postgresql")


def postgres_programs(name: str, major: str = "") -> list[str]:
    """Debian's, which it keeps off PATH, with the newest last. Without those, the one on PATH."""
    installed = sorted(_DEBIAN.glob(f"{major or '*'}/bin/{name}"), key=lambda path: float(path.parts[-3]))
    found = list(map(str, installed)) or list(filter(None, [shutil.which(name)]))
    if not found:
        raise InputError(f"Postgres's {name} is not installed; Debian has it in the package postgresql")
    return found


def _is_held(log: Path) -> bool:
    return any(map(_HELD.search, log.read_text(errors="replace").splitlines()[-4:]))


class Service:
    """A process that is started again if it ends. It ends with us, even if we are killed."""

    def __init__(
        self, name: str, command: list[str], log: Path, stop_signal: str = "TERM", **options: Any
    ) -> None:
        self.name, self._command, self.log, self._stop_signal, self._options = (
            name,
            command,
            log,
            stop_signal,
            options,
        )
        self.process: subprocess.Popen[bytes] | None = None
        self.started_at = 0.0

    @property
    def is_running(self) -> bool:
        return self.process is not None and self.process.poll() is None

    @property
    def pid(self) -> str:
        return str(self.process and self.process.pid)

    def start(self) -> None:
        with self.log.open("ab") as log:
            command = [*dies_with_parent(self._stop_signal), *self._command]
            streams: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            self.process = subprocess.Popen(command, start_new_session=True, **streams, **self._options)
        self.started_at = time.monotonic()

    def wait_until(self, is_ready: Callable[[], bool]) -> None:
        while not is_ready():
            if not self.is_running or time.monotonic() > self.started_at + _START_SECONDS:
                tail = "\n".join(self.log.read_text(errors="replace").splitlines()[-5:])
                raise InputError(f"{self.name} did not start:\n{tail}", file=str(self.log))
            time.sleep(0.05)

    def ask_to_stop(self) -> None:
        if self.process and self.is_running:
            self.process.send_signal(signal.Signals[f"SIG{self._stop_signal}"])

    def stop(self, seconds: float = 30) -> None:
        self.ask_to_stop()
        self.wait_or_kill(time.monotonic() + seconds)

    def wait_or_kill(self, deadline: float) -> None:
        if self.process:
            with contextlib.suppress(subprocess.TimeoutExpired):
                self.process.wait(max(0, deadline - time.monotonic()))
            self.process.kill()
            self.process.wait()


class DataFolder:
    def __init__(self, path: Path, stack: contextlib.ExitStack) -> None:
        self.path, self._stack = path.resolve(), stack
        self.path.mkdir(parents=True, exist_ok=True, mode=0o700)
        for name in ("postgres", "redis", "logs"):
            (self.path / name).mkdir(exist_ok=True, mode=0o700)
        self._lock: IO[str] = stack.enter_context((self.path / "lock").open("w"))
        self._sockets = self._reachable(self.path)
        self.database_url = f"postgresql://{_ROLE}@/postgres?host={quote(str(self._sockets / 'postgres'))}"
        self.broker_url = f"redis+socket://{self._sockets}/redis/socket"

    def take(self) -> bool:
        """False if a running service has it."""
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        return True

    def log(self, name: str) -> Path:
        return self.path / "logs" / f"{name}.log"

    def _reachable(self, folder: Path) -> Path:
        """By a path that is short and plain enough for a socket's address."""
        if len(str(folder)) <= _LONGEST_FOLDER and quote(str(folder)) == str(folder):
            return folder
        link = self._stack.enter_context(scratch_folder()) / "data"
        link.symlink_to(folder)
        return link

    @property
    def postgres_version(self) -> str:
        stamp = self.path / "postgres" / "data" / "PG_VERSION"
        return stamp.read_text().strip() if stamp.exists() else ""

    @property
    def _postgres_pid(self) -> str:
        with contextlib.suppress(OSError):
            return (self.path / "postgres" / "data" / "postmaster.pid").read_text().partition("\n")[0]
        return ""

    def start_postgres(self, *settings: str) -> Service:
        import psycopg

        home, options = self._postgres_home()
        if not self.postgres_version:
            self._initialise(home, options)
        # Data is opened by the major version that made it.
        command = [postgres_programs("postgres", self.postgres_version)[-1], "-D", f"{home}/data", "-k", home]
        command += [
            word
            for setting in ("listen_addresses=", "max_connections=300", *settings)
            for word in ("-c", setting)
        ]
        service = Service("Postgres", command, self.log("postgres"), "INT", **options)

        def answers() -> bool:
            with contextlib.suppress(psycopg.OperationalError), psycopg.connect(self.database_url):
                return True
            return False

        service.start()
        self._stack.callback(service.stop)
        give_up = time.monotonic() + _GOING_AWAY_SECONDS

        def is_ours_and_answers() -> bool:
            return self._postgres_pid == service.pid and answers()

        while True:
            try:
                service.wait_until(is_ours_and_answers)
                break
            except InputError:
                # A Postgres that was killed holds its lock and its memory until its last process has gone.
                if time.monotonic() > give_up or not _is_held(service.log):
                    raise
            time.sleep(0.5)
            service.start()
        return service

    def _postgres_home(self) -> tuple[str, dict[str, Any]]:
        """Postgres refuses to run as root, and its own user may not be able to walk to the folder.

        So it inherits the folder as an open descriptor, and reaches it through that.
        """
        folder = self.path / "postgres"
        options: dict[str, Any] = {"cwd": "/", "env": {"PATH": os.environ.get("PATH", ""), "LC_ALL": "C"}}
        if os.geteuid() != 0:
            return str(self._sockets / "postgres"), options
        users = {user.pw_name: user for user in pwd.getpwall()}
        user = users.get("postgres") or users["nobody"]
        if folder.stat().st_uid != user.pw_uid:
            for path in (folder, *folder.rglob("*")):
                os.chown(path, user.pw_uid, user.pw_gid, follow_symlinks=False)
        descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
        self._stack.callback(os.close, descriptor)
        options |= {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": [], "pass_fds": [descriptor]}
        return f"/proc/self/fd/{descriptor}", options

    def _initialise(self, home: str, options: dict[str, Any]) -> None:
        """Under another name first, so that an interrupted start leaves nothing half made."""
        draft = self.path / "postgres" / "new"
        shutil.rmtree(draft, ignore_errors=True)
        # Only the folder's owner can reach the socket, so it needs no password.
        command = [
            postgres_programs("initdb")[-1],
            "-D",
            f"{home}/new",
            "-U",
            _ROLE,
            "-A",
            "trust",
            "-E",
            "UTF8",
            "--no-locale",
        ]
        done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
        if done.returncode:
            raise InputError(f"Postgres cannot make its data: {done.stderr.strip()}", file=str(self.path))
        draft.rename(draft.with_name("data"))

    def start_redis(self, *settings: str) -> Service:
        """It keeps nothing on disk: all that matters is in Postgres."""
        program = shutil.which("redis-server") or shutil.which("valkey-server")
        if program is None:
            raise InputError("redis-server is not installed; Debian has it in the package redis-server")
        socket = self._sockets / "redis" / "socket"
        socket.unlink(missing_ok=True)
        command = [
            program,
            "--port",
            "0",
            "--unixsocket",
            str(socket),
            "--unixsocketperm",
            "700",
            "--save",
            "",
            *settings,
        ]
        service = Service("Redis", command, self.log("redis"), cwd=self.path / "redis")
        service.start()
        self._stack.callback(service.stop)
        service.wait_until(socket.exists)
        return service


@contextlib.contextmanager
def data_folder(path: Path) -> Iterator[DataFolder]:
    """The servers that it starts are stopped at the end."""
    with contextlib.ExitStack() as stack:
        yield DataFolder(path, stack)
