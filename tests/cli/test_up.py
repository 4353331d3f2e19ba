import contextlib
import os
import re
import signal
import subprocess
import threading
from pathlib import Path
from types import SimpleNamespace

import httpx

from cli.servers import data_folder
from cli.supervisor import _demo_campaign
from store import campaigns, database, removal, schema
from tests.support.cluster import eventually
from tests.support.corpora import CHECKOUT
from tests.support.planted import command_line, shadefuzz, small_shader
from tests.support.rows import ready_surveys


@contextlib.contextmanager
def up(data, *more):
    """Gives the environment in which the commands reach it."""
    command = command_line("up", "--data", data, "--port", 0, *more)
    with subprocess.Popen(command, cwd=CHECKOUT, stdout=subprocess.PIPE, text=True) as process:
        try:
            said = "".join(process.stdout.readline() for _ in range(4))
            url, token = re.search(r"(http://127.0.0.1:\d+)/.*#token=(\S+)", said).groups()
            yield os.environ | {"SHADEFUZZ_URL": url, "SHADEFUZZ_TOKEN": token}
            children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
        finally:
            process.send_signal(signal.SIGINT)
    assert process.returncode == 0
    assert len(children) >= 4
    assert not any(Path(f"/proc/{child}").exists() for child in children)


def get(env, path):
    return httpx.get(
        f"{env['SHADEFUZZ_URL']}/api/v1{path}",
        headers={"Authorization": f"Bearer {env['SHADEFUZZ_TOKEN']}"},
        trust_env=False,
    )


def test_data_outlives_a_stop_and_a_backup_restores_it(tmp_path):
    data = tmp_path / "a folder whose name has spaces, and is far too long for the address of any Unix socket"
    with up(data) as env:
        done = shadefuzz(
            "submit",
            small_shader(tmp_path),
            "--target",
            "lavapipe",
            "--seed",
            1,
            "--trials",
            3,
            "--max-transformations",
            9,
            "--wait",
            env=env,
        )
        assert "finished: 3 trials" in done.stdout
        assert "another shadefuzz" in shadefuzz("up", "--data", data, "--port", 0, status=2).stderr
        port = env["SHADEFUZZ_URL"].rpartition(":")[2]
        assert (
            "already in use" in shadefuzz("up", "--data", tmp_path / "other", "--port", port, status=2).stderr
        )
        variant = get(env, "/trials/2/variant").content
        shadefuzz("backup", tmp_path / "backup", "--data", data)
    assert "in use" in shadefuzz("restore", tmp_path / "backup", "--data", data, status=2).stderr
    shadefuzz("restore", tmp_path / "backup", "--data", tmp_path / "new")
    for folder in (data, tmp_path / "new"):
        with up(folder, "--workers", 0) as env:
            assert get(env, "/trials/2/variant").content == variant
    assert variant.startswith(b"\x03\x02\x23\x07")


def test_the_demo_fuzzes_the_bundled_corpus(tmp_path):
    with data_folder(tmp_path) as folder:
        folder.start_postgres()
        schema.migrate(folder.database_url)
        ready_surveys(sessions := database.connect(folder.database_url))
        sessions.kw["bind"].dispose()
    with up(tmp_path, "--demo") as env:
        eventually(lambda: get(env, "/campaigns/1").json()["trials_done"], 240)
        assert get(env, "/corpora/1").json()["shaders"] >= 24


def test_the_demo_starts_once_even_if_it_is_removed(sessions, database_url, tmp_path):
    def start():
        return _demo_campaign(SimpleNamespace(path=tmp_path, database_url=database_url), ["lavapipe"])

    assert [start(), start()] == [1, 1]
    for step in (campaigns.cancel, removal.remove_campaign):
        with sessions.begin() as session:
            step(session, 1)
        assert start() is None
    with sessions() as session:
        assert campaigns.page(session, campaigns.Filter(), 9, None).items == []


def test_postgres_starts_while_a_killed_one_is_still_going_away(tmp_path):
    with data_folder(tmp_path) as folder:
        old = folder.start_postgres("fsync=off").process
        children = Path(f"/proc/{old.pid}/task/{old.pid}/children").read_text().split()
        os.kill(straggler := int(children[0]), signal.SIGSTOP)
        old.kill()
        old.wait()
        threading.Timer(2, os.kill, (straggler, signal.SIGKILL)).start()
        assert folder.start_postgres("fsync=off").is_running
        assert "pre-existing shared memory" in folder.log("postgres").read_text()
