"""A driver on another machine, which is a real sshd on loopback with the system's own Python."""

import contextlib
import getpass
import io
import json
import os
import signal
import socket
import subprocess
import threading
from pathlib import Path

import pytest

from harness.model.result import Result
from harness.runner.protocol import frame, read_frame
from harness.targets import remote
from harness.targets.base import TargetError
from tests.support.cluster import eventually
from tests.support.hardware import compute_script, configured, icd_of, shader_from
from tests.support.modules import own_shader, own_shaders
from tests.support.planted import shadefuzz, small_shader, write_files

ENDLESS = compute_script("while (v[0] == 0) v[1]++;")


class Board:
    def __init__(self, folder, port, server):
        self.server = server
        options = {"StrictHostKeyChecking": "no", "UserKnownHostsFile": "/dev/null", "LogLevel": "ERROR"}
        self.command = ["ssh", "-F", "none", "-i", str(folder / "key"), "-p", str(port)]
        self.command += [
            *(f"-o{name}={value}" for name, value in options.items()),
            f"{getpass.getuser()}@127.0.0.1",
        ]

    def config(self, more=""):
        table = f"[targets.board]\nkind = 'vulkan'\nicd = '{icd_of('swiftshader')}'\n"
        return f"{table}through = {json.dumps(self.command)}\n{more}"

    def processes(self, words, pid=None):
        """Of the server's descendants, those with these words in their command lines."""
        found = []
        with contextlib.suppress(OSError):
            for children in Path(f"/proc/{pid or self.server.pid}/task").glob("*/children"):
                for child in map(int, children.read_text().split()):
                    found += [child] * (words in Path(f"/proc/{child}/cmdline").read_text())
                    found += self.processes(words, child)
        return found


@pytest.fixture(scope="module")
def board(tmp_path_factory):
    folder = tmp_path_factory.mktemp("board")
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / "key"], check=True)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    settings = {"ListenAddress": f"127.0.0.1:{port}", "HostKey": folder / "key", "PidFile": "none"}
    settings |= {"AuthorizedKeysFile": folder / "key.pub", "StrictModes": "no", "UsePAM": "no"}
    # A login that prints something, and has none of our environment.
    settings["ForceCommand"] = "echo Welcome; env -i PATH=/usr/bin:/bin $SSH_ORIGINAL_COMMAND"
    config = write_files(folder, {"sshd_config": "".join(f"{k} {v}\n" for k, v in settings.items())})
    if os.getuid() == 0:
        Path("/run/sshd").mkdir(exist_ok=True)
    with subprocess.Popen(["/usr/sbin/sshd", "-D", "-e", "-f", config], stderr=subprocess.DEVNULL) as server:
        found = Board(folder, port, server)
        eventually(lambda: subprocess.run([*found.command, "true"], capture_output=True).returncode == 0)
        yield found
        server.terminate()


def test_it_gives_what_the_same_driver_gives_here(tmp_path, board, targets):
    with configured(tmp_path, board.config()) as far:
        assert far["board"].build == targets["swiftshader"].build
        for name in ("histogram.comp", "carpet.frag"):
            here = targets["swiftshader"].run(own_shader(name), 60)
            assert far["board"].run(own_shader(name), 60).buffers == here.buffers != None  # noqa: E711
        assert board.processes("harness.runner.child")


def test_a_crash_and_a_hang_there_are_the_drivers(tmp_path, board):
    shader = shader_from(tmp_path, "a.amber", ENDLESS)
    with configured(tmp_path, board.config()) as far:
        assert far["board"].run(shader, 0.5).status == "hang"
        far["board"].check_health()
        with after(0.5, lambda: os.kill(board.processes("harness.runner.child")[-1], signal.SIGSEGV)):
            result = far["board"].run(shader, 60)
        assert (result.status, result.message, result.doubt) == ("crash", "SIGSEGV", "")


@contextlib.contextmanager
def after(seconds, act):
    timer = threading.Timer(seconds, act)
    timer.start()
    yield
    timer.join()


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGSTOP])
def test_a_link_that_ends_or_falls_silent_in_a_run_is_a_doubtful_crash_and_is_made_again(
    tmp_path, board, monkeypatch, how
):
    with configured(tmp_path, board.config()) as far:
        earlier = board.processes("sshd")
        far["board"].check_health()
        sessions = set(board.processes("sshd")) - set(earlier)
        with monkeypatch.context() as patch, after(0.3, lambda: [os.kill(pid, how) for pid in sessions]):
            patch.setattr(remote, "SILENCE_SECONDS", 1)
            result = far["board"].run(shader_from(tmp_path, "a.amber", ENDLESS), 1.5)
        assert (result.status, result.doubt) == ("crash", "the link to it may have failed instead")
        for pid in sessions:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        assert far["board"].run(own_shader("histogram.comp"), 60).status == "ok"


def test_a_hunt_runs_there_and_leaves_nothing_behind(tmp_path, board):
    earlier, config = board.processes("python3"), write_files(tmp_path, {"c.toml": board.config()})
    words = ("--target", "board", "--trials", 3, "--passes", "split_blocks", "--jobs", 1, "--config", config)
    shadefuzz("hunt", small_shader(tmp_path), *words, "-o", tmp_path / "out")
    assert json.loads((tmp_path / "out" / "report.json").read_text())["exercised"]["board"]["compared"] == 3
    eventually(lambda: set(board.processes("python3")) <= set(earlier))


@pytest.mark.parametrize(
    ("through", "cause"),
    [
        (["sh", "-c", "echo no route to the board >&2"], "is lost: no route to the board"),
        (["no-such-program"], "'no-such-program' is not installed"),
    ],
)
def test_a_board_that_cannot_be_reached_says_why(tmp_path, through, cause):
    text = f"[targets.board]\nkind = 'vulkan'\nicd = '/a.json'\nthrough = {json.dumps(through)}"
    with configured(tmp_path, text) as far, pytest.raises(TargetError, match=cause):
        far["board"].check_health()


def test_a_frame_holds_any_shader_and_names_no_other_class():
    for shader in own_shaders().values():
        read = read_frame(io.BytesIO(frame(shader)).read)
        assert (read.commands, read.buffers, read.code.spirv) == (
            shader.commands,
            shader.buffers,
            shader.code.spirv,
        )
    forged = frame(Result()).replace(b"Result", b"Popen_")
    with pytest.raises(EOFError):
        read_frame(io.BytesIO(forged).read)
