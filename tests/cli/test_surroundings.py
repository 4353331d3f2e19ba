"""The service's commands with the addresses, variables and tools that a machine really has."""

import os
import shutil
import subprocess
import tomllib
from urllib.parse import parse_qs, quote, urlsplit

import pytest
from packaging.requirements import Requirement
from sqlalchemy import text

from cli import backups, servers
from cli.client import Client
from fuzzcore import InputError
from store import database
from tests.support import postgres
from tests.support.corpora import CHECKOUT
from tests.support.planted import command_line, write_files
from tests.support.receivers import BROKEN_SETTINGS, receiver
from worker import queue


def test_a_worker_that_crashes_does_not_exit_0(sessions, database_url, tmp_path):
    """Celery looks at the number of the Redis database only once it has started."""
    env = os.environ | {"SHADEFUZZ_DATABASE_URL": database_url}
    env["SHADEFUZZ_BROKER_URL"] = f"redis+socket://{tmp_path}/socket?virtual_host=first"
    command = command_line("worker", "--target", "spirv-cross")
    done = subprocess.run(command, cwd=CHECKOUT, env=env, capture_output=True, text=True, timeout=120)
    assert (done.returncode, "Unrecoverable error" in done.stderr) == (1, True), done.stderr


def test_another_programs_celery_variables_do_not_take_over_the_queue(monkeypatch):
    for name in ("BROKER_URL", "BROKER_READ_URL", "BROKER_WRITE_URL", "RESULT_BACKEND"):
        monkeypatch.setenv(f"CELERY_{name}", "redis+socket:///theirs")
    app = queue.make_app("redis+socket:///ours")
    used = {app.connection_for_read().as_uri(), app.connection_for_write().as_uri()}
    assert (["/ours" in each for each in used], app.conf.result_backend) == ([True], None)
    with pytest.raises(InputError, match=r"^SHADEFUZZ_BROKER_URL: it is not a URL"):
        queue.make_app("localhost:6379")


def test_the_options_and_the_timeout_of_a_databases_url_are_kept(database_url):
    options = quote("-c work_mem=7MB -c idle_in_transaction_session_timeout=9s")
    engine = database.make_engine(f"{database_url}&connect_timeout=33&options={options}")
    with engine.connect() as connection:
        names = ("work_mem", "idle_in_transaction_session_timeout", "jit")
        assert [connection.scalar(text(f"SHOW {name}")) for name in names] == ["7MB", "9s", "off"]
        assert connection.connection.driver_connection.info.get_parameters()["connect_timeout"] == "33"
    engine.dispose()
    with pytest.raises(InputError, match=r"^SHADEFUZZ_DATABASE_URL: .*sslmod"):
        database.make_engine(f"{database_url}&sslmod=require")


def test_a_backup_takes_the_whole_address_and_the_servers_own_tools(database_url, tmp_path, monkeypatch):
    major, empty = backups._server_at(database_url).major, postgres._url_of(postgres._create("template0"))
    for name in ("pg_dump", "pg_restore"):
        real = servers.postgres_programs(name, str(major))[-1]
        scripts = {major: f'echo "$@ $PGPASSWORD" >>{tmp_path}/said; exec {real} "$@"'}
        for other in (major - 1, major + 1):
            scripts[other] = f'test "$1" = --version && echo "{name} (PostgreSQL) {other}.1"'
        for version, script in scripts.items():
            write_files(tmp_path, {f"{version}/bin/{name}": f"#!/bin/sh\n{script}"}).chmod(0o755)
    monkeypatch.setattr(servers, "_DEBIAN", tmp_path)
    more = f"&host={tmp_path}&options=-c%20work_mem%3D7MB&password=made-up&sslpassword=made-up-too"
    backups.dump(database_url + more, tmp_path / "backup")
    backups.load(empty + more, tmp_path / "backup")
    assert not backups._server_at(empty).is_empty
    (host,) = parse_qs(urlsplit(database_url).query)["host"]
    runs = [line for line in (tmp_path / "said").read_text().splitlines() if "--dbname" in line]
    assert [(f"{host},{tmp_path}" in run, run.partition(" made-up")[1:]) for run in runs] == [
        (True, (" made-up", ""))
    ] * 2
    assert "password" not in " ".join(runs)
    for version in (major, major + 1):
        shutil.rmtree(tmp_path / str(version))
    with pytest.raises(InputError, match=f"postgresql-client-{major}"):
        backups.dump(database_url, tmp_path / "backup")


@pytest.mark.parametrize(("name", "value", "word"), BROKEN_SETTINGS)
def test_a_proxy_or_a_certificate_that_cannot_be_used_is_named(monkeypatch, name, value, word):
    monkeypatch.setenv("SHADEFUZZ_TOKEN", "a")
    monkeypatch.setenv(name, value)
    with pytest.raises(InputError, match=f"{name}.*{word}"):
        Client()


def test_a_command_does_not_wait_for_ever_for_an_answer_that_trickles(monkeypatch):
    monkeypatch.setattr("cli.client._WHOLE_SECONDS", 0.2)
    with receiver() as service:
        service.answers.append(None)
        monkeypatch.setenv("SHADEFUZZ_URL", service.url)
        monkeypatch.setenv("SHADEFUZZ_TOKEN", "a")
        with pytest.raises(InputError, match="its answer took more than"):
            Client().request("POST", "/campaigns")


def test_the_bounds_allow_the_locked_versions_and_none_that_is_known_to_fail():
    project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]
    bounds = {each.name: each.specifier for each in map(Requirement, project["dependencies"])}
    locked = dict(
        line.lower().replace("_", "-").partition("==")[::2]
        for line in (CHECKOUT / "requirements.lock").read_text().splitlines()
    )
    assert [name for name in bounds if locked[name] not in bounds[name]] == []
    # That typer takes no Literal, and that uvicorn no network as a proxy.
    too_old = {"typer": "0.18.0", "uvicorn": "0.30.6"}
    assert [name for name, version in too_old.items() if version in bounds[name]] == []
