"""The real service in parts that can be killed one by one, for benchmarks and tests."""

import contextlib
import socket
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

import httpx

from cli.servers import DataFolder, Service, data_folder
from store import access, database, schema
from tests.support.corpora import CHECKOUT, ENVIRONMENT

T = TypeVar("T")


def eventually(condition: Callable[[], T], seconds: float = 120) -> T:
    """The first answer that is true. A service that is down is not an answer."""
    deadline = time.monotonic() + seconds
    while True:
        with contextlib.suppress(httpx.HTTPError):
            if answer := condition():
                return answer
        if time.monotonic() > deadline:
            raise TimeoutError(f"not within {seconds} seconds")
        time.sleep(0.3)


class Cluster:
    def __init__(
        self, folder: DataFolder, stack: contextlib.ExitStack, database_url: str, env: Mapping[str, str]
    ) -> None:
        self.folder, self._stack, self.token = folder, stack, access.new_secret()
        self.env = ENVIRONMENT | {"SHADEFUZZ_ADMIN_TOKEN": self.token}
        self.env |= {"SHADEFUZZ_DATABASE_URL": database_url, "SHADEFUZZ_BROKER_URL": folder.broker_url}
        self.env |= {"SHADEFUZZ_REQUESTS_PER_MINUTE": "1000000"} | dict(env)
        self.sessions = database.connect(database_url)
        stack.callback(self.sessions.kw["bind"].dispose)
        self._listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        self.url = f"http://127.0.0.1:{self._listener.getsockname()[1]}"
        headers = {"Authorization": f"Bearer {self.token}"}
        self.http = stack.enter_context(
            httpx.Client(base_url=f"{self.url}/api/v1", headers=headers, timeout=30, trust_env=False)
        )
        self._started = 0

    def start_servers(self, postgres: Sequence[str] = (), redis: Sequence[str] = ()) -> None:
        self.postgres, self.redis = self.folder.start_postgres(*postgres), self.folder.start_redis(*redis)
        schema.migrate(self.folder.database_url)

    def start(
        self,
        *words: str,
        env: Mapping[str, str] = {},
        before: Sequence[str] = (),
        module: str = "cli",
        **options: Any,
    ) -> Service:
        self._started += 1
        command = [*before, sys.executable, "-m", module, *words]
        service = Service(
            words[0],
            command,
            self.folder.log(f"{words[0]}-{self._started}"),
            env=self.env | dict(env),
            **options,
        )
        service.start()
        self._stack.callback(service.stop, 10)
        return service

    def start_api(self) -> Service:
        descriptor = self._listener.fileno()
        service = self.start("api", "--fd", str(descriptor), pass_fds=[descriptor])
        eventually(lambda: self.http.get(f"{self.url}/healthz").is_success)
        return service

    def get(self, path: str, **params: Any) -> Any:
        return self.http.get(path, params=params).raise_for_status().json()

    def post(self, path: str, **body: Any) -> Any:
        """A campaign gets a seed, since the service would draw one."""
        response = self.http.post(path, json={"seed": 1} | body if path == "/campaigns" else body)
        assert response.is_success, response.text
        return response.json()

    def items(self, path: str, **params: Any) -> list[Any]:
        page = self.get(path, **params)
        found = list(page["items"])
        while page["next"]:
            page = self.get(path, **params, cursor=page["next"])
            found += page["items"]
        return found

    def upload(self, name: str, files: Mapping[str, bytes]) -> int:
        response = self.http.post(
            "/corpora", data={"name": name}, files=[("files", item) for item in files.items()]
        )
        return int(response.raise_for_status().json()["id"])

    def wait_for_workers(self, target: str, count: int) -> None:
        eventually(lambda: any((t["name"], t["workers"]) == (target, count) for t in self.items("/targets")))

    def ended(self, campaign_id: int, seconds: float = 240) -> Any:
        def if_over() -> Any:
            campaign = self.get(f"/campaigns/{campaign_id}")
            return campaign if campaign["finished_at"] else None

        return eventually(if_over, seconds)

    def variants(self, campaign_id: int) -> list[tuple[int, str, str, str]]:
        trials = self.items(f"/campaigns/{campaign_id}/trials", limit=1000)
        return [(t["number"], t["target"], t["shader"], t["variant_sha256"]) for t in trials]


@contextlib.contextmanager
def cluster(path: Path, database_url: str = "", **env: str) -> Iterator[Cluster]:
    """Nothing is started yet. With no `database_url`, `start_servers` gives it a Postgres of its own."""
    with data_folder(path) as folder, contextlib.ExitStack() as stack:
        yield Cluster(folder, stack, database_url or folder.database_url, env)


def resident_megabytes(service: Service) -> float:
    assert service.process
    return int(Path(f"/proc/{service.process.pid}/statm").read_text().split()[1]) * 4096 / 1e6


def bundled_files(*names: str) -> dict[str, bytes]:
    return {
        path.name: path.read_bytes() for name in names for path in (CHECKOUT / "corpus").glob(f"{name}.*")
    }
