"""`shadefuzz up`: the whole service on one machine, started and stopped together."""

import contextlib
import os
import signal
import socket
import sys
import time
from pathlib import Path
from urllib.parse import quote

import httpx

from cli.console import say
from cli.servers import DataFolder, Service, data_folder
from fuzzcore import InputError
from harness.model.words import counted
from harness.system.config import load_config
from harness.targets.base import TargetError
from harness.targets.registry import Targets
from store import access, campaigns, corpora, database, schema

_DEMO_SECONDS = 600
#: Generated programs need no qualifying, and find wrong results soonest.
_DEMO_GENERATED = 90
_DRAIN_SECONDS = 8
_RESTART_SECONDS = 2
_LARGEST_LOG = 64 << 20


def supervise(data: Path, host: str, port: int, workers: int, config: Path | None, demo: bool) -> None:
    with Targets(load_config(config)) as targets:
        for name in load_config(config).targets:
            targets[name]
        demo_targets = _usable(targets) if demo else []
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    with contextlib.suppress(KeyboardInterrupt), data_folder(data) as folder:
        if not folder.take():
            raise InputError("another shadefuzz is running with this data folder", file=str(data))
        with _listen(host, port) as listener:
            _serve(folder, listener, workers, config, demo_targets)
    say("Stopped.")


def _usable(targets: Targets) -> list[str]:
    found = []
    for name in targets.names():
        with contextlib.suppress(TargetError):
            if targets[name].build:
                found.append(name)
    if not found:
        raise InputError("no target can be used here; `shadefuzz list targets` says why")
    return found


def _listen(host: str, port: int) -> socket.socket:
    """The supervisor holds the port, so that requests wait while the API restarts."""
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else str(error)
        raise InputError(
            f"cannot listen on {host} port {port}: {cause}; choose another with --port"
        ) from None


def _admin_token(folder: DataFolder) -> str:
    path = folder.path / "admin-token"
    if not path.exists() or not path.read_text().strip():
        path.touch(0o600)
        path.write_text(f"{access.new_secret()}\n")
    return path.read_text().strip()


def _serve(
    folder: DataFolder, listener: socket.socket, workers: int, config: Path | None, demo: list[str]
) -> None:
    servers = [folder.start_postgres(), folder.start_redis()]
    schema.migrate(folder.database_url)
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    url = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
    given_token = os.environ.get("SHADEFUZZ_ADMIN_TOKEN", "").strip()
    token = given_token or _admin_token(folder)
    env = {name: value for name, value in os.environ.items() if name != "SHADEFUZZ_ADMIN_TOKEN"}
    env = {"SHADEFUZZ_PUBLIC_URL": url} | env
    env |= {"SHADEFUZZ_DATABASE_URL": folder.database_url, "SHADEFUZZ_BROKER_URL": folder.broker_url}
    # A folder named cli where the user stands must not take the place of ours.
    env["PYTHONPATH"] = os.pathsep.join(
        filter(None, [str(Path(__file__).parent.parent), env.get("PYTHONPATH")])
    )
    ours = [sys.executable, "-P", "-m", "cli"]
    api_options = {"env": env | {"SHADEFUZZ_ADMIN_TOKEN": token}, "pass_fds": [listener.fileno()]}
    api = Service(
        "the API", [*ours, "api", "--fd", str(listener.fileno())], folder.log("api"), "TERM", **api_options
    )
    parts = [api, Service("the scheduler", [*ours, "scheduler"], folder.log("scheduler"), env=env)]
    worker = [*ours, "worker", *(["--config", str(config.absolute())] if config else [])]
    parts += [
        Service(f"worker {n}", worker, folder.log(f"worker-{n}"), env=env) for n in range(1, workers + 1)
    ]
    try:
        for part in parts:
            part.start()
        api.wait_until(lambda: _answers(url))
        campaign = _demo_campaign(folder, demo) if demo else None
        page = f"/campaigns/{campaign}" if campaign else "/"
        print(f"shadefuzz is up at {url}, with {counted(workers, 'worker')}. Ctrl-C stops it.")
        print(f"Data and logs: {folder.path}")
        print(f"Admin token:   {'SHADEFUZZ_ADMIN_TOKEN' if given_token else folder.path / 'admin-token'}")
        if not given_token:
            page += f"#token={quote(token)}"
        print(f"{'Campaign:' if campaign else 'Sign in: '}      {url}{page}", flush=True)
        _keep_running([*servers, *parts])
    finally:
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, signal.SIG_IGN)
        for part in parts:
            part.ask_to_stop()
        deadline = time.monotonic() + _DRAIN_SECONDS
        for part in parts:
            part.wait_or_kill(deadline)


def _answers(url: str) -> bool:
    with contextlib.suppress(httpx.HTTPError):
        return httpx.get(f"{url}/healthz", timeout=1, trust_env=False).is_success
    return False


def _demo_campaign(folder: DataFolder, targets: list[str]) -> int | None:
    """It is started once for a data folder, even if it is then removed. Gives its id until it has ended."""
    sessions, name, stamp = database.connect(folder.database_url), "a first campaign", folder.path / "demo"
    with sessions.begin() as session:
        named = campaigns.page(session, campaigns.Filter(q=name), 100, None).items
        found = [campaign for campaign in named if campaign.name == name]
        if not found and not stamp.exists():
            corpus = corpora.load_bundled(session).id
            request = campaigns.Request(
                name, corpus, targets, seconds=_DEMO_SECONDS, generated=_DEMO_GENERATED
            )
            found = [campaigns.create(session, request, also_known=targets)]
    sessions.kw["bind"].dispose()
    stamp.touch()
    return next((campaign.id for campaign in found if not campaign.is_over), None)


def _keep_running(services: list[Service]) -> None:
    while True:
        time.sleep(0.5)
        for service in services:
            if not service.is_running and time.monotonic() > service.started_at + _RESTART_SECONDS:
                say(f"{service.name} ended, and is started again; see {service.log}")
                service.start()
            with contextlib.suppress(OSError):
                if service.log.stat().st_size > _LARGEST_LOG:
                    service.log.with_suffix(".old").write_bytes(service.log.read_bytes())
                    os.truncate(service.log, 0)
