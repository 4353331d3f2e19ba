"""The real parts that tests share: drivers, Postgres, and a running service."""

import contextlib

import pytest
from sqlalchemy import text

from harness.system.config import Config
from harness.targets.registry import Targets
from store import database
from store.models import Base
from tests.support import corpora, postgres
from tests.support.cluster import cluster
from tests.support.planted import planted_config

_TARGETS = "planted,swiftshader,lavapipe,spirv-cross,spirv-opt"


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_setupnodes():
    postgres.start()


def pytest_unconfigure():
    postgres.stop()


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def targets():
    with Targets(Config()) as found:
        yield found


@pytest.fixture
def impatient(monkeypatch):
    """Short time limits, and short pauses between attempts."""
    monkeypatch.setattr("harness.findings.queue.pause_after", lambda attempts: 0.1)
    monkeypatch.setattr("harness.targets.base.CONTROL_SECONDS", 2)
    monkeypatch.setattr("harness.oracle.qualification.Qualification.time_limit", 2)


@pytest.fixture
def public():
    if not corpora.PUBLIC.is_dir():
        pytest.skip("the public corpus is not beside the checkout")
    return corpora.PUBLIC


@pytest.fixture(scope="session")
def database_url():
    return postgres.new_database()


@pytest.fixture
def sessions(database_url):
    """Of an empty database."""
    made = database.connect(database_url)
    with made.begin() as session:
        session.execute(text(f"TRUNCATE {', '.join(Base.metadata.tables)} RESTART IDENTITY"))
    yield made
    made.kw["bind"].dispose()


@pytest.fixture
def db(sessions):
    with sessions() as session:
        yield session


@contextlib.contextmanager
def running_service(folder, workers=2, config=None, **env):
    """Its workers have some built-in targets, and one named planted whose bugs the file `bugs` lists."""
    config = config or planted_config(folder, "weights")
    with cluster(folder / "data", postgres.new_database(), **env) as service:
        service.folder.start_redis()
        service.scheduler = service.start("scheduler")
        service.start_worker = lambda: service.start("worker", "--config", str(config), "--target", _TARGETS)
        service.workers = [service.start_worker() for _ in range(workers)]
        service.start_api()
        service.bugs = folder / "bugs"
        service.wait_for_workers("planted", workers)
        yield service


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with running_service(tmp_path_factory.mktemp("service"), SHADEFUZZ_LEASE_SECONDS="4") as found:
        yield found
