"""The API when it is too busy, behind a proxy, and with a database that refuses."""

import time
from urllib.parse import quote

import pytest
from fastapi.testclient import TestClient
from sqlalchemy import text

from api.app import create_app
from api.dependencies import Db
from fuzzcore import InputError
from store import database
from store.settings import ServiceSettings, load_settings

ADMIN = {"Authorization": "Bearer a"}


@pytest.fixture
def make_app(sessions, database_url):
    made = []

    def make(options="", **settings):
        url = f"{database_url}&options={quote(options)}"
        made.append(create_app(ServiceSettings(**{"database_url": url, "admin_token": "a"} | settings)))
        return made[-1]

    yield make
    for app in made:
        app.state.sessions.kw["bind"].dispose()


def test_a_request_that_gets_no_turn_is_told_so_and_health_does_not_wait(make_app, monkeypatch):
    monkeypatch.setattr("api.transactions._SPARE", database.CONNECTIONS)
    monkeypatch.setattr("api.transactions._LONGEST_WAIT_SECONDS", 0.01)
    client = TestClient(make_app())
    response = client.get("/api/v1/tokens", headers=ADMIN)
    assert (response.status_code, "too busy" in response.text) == (503, True)
    assert client.get("/healthz").status_code == 200


def test_behind_a_proxy_each_stranger_has_a_limit_and_none_keeps_a_user_out(make_app):
    app = make_app(requests_per_minute=2, proxies="10.1.0.0/16, 10.2.0.7")

    def statuses(peer, *strangers):
        client = TestClient(app, client=(peer, 1))
        return [client.get("/api/v1/targets", headers={"X-Forwarded-For": s}).status_code for s in strangers]

    assert statuses("10.2.0.7", *["192.0.2.1"] * 3, "192.0.2.2") == [401, 401, 429, 401]
    assert statuses("10.3.0.1", "192.0.2.3", "192.0.2.4", "192.0.2.5") == [401, 401, 429]
    browser = TestClient(app, client=("10.3.0.1", 1), follow_redirects=False)
    assert browser.get("/").status_code == 303
    assert [browser.post("/sign-in", data={"token": token}).status_code for token in "ba"] == [429, 303]


def test_a_misspelt_proxy_is_refused(monkeypatch):
    monkeypatch.setenv("SHADEFUZZ_DATABASE_URL", "postgresql:///any")
    monkeypatch.setenv("SHADEFUZZ_PROXIES", "10.0.0.1, proxy")
    with pytest.raises(InputError, match=r"^SHADEFUZZ_PROXIES: 'proxy'"):
        load_settings()


def test_a_read_only_database_gives_503_and_can_still_be_read(make_app):
    make_app()
    client = TestClient(make_app("-c default_transaction_read_only=on", admin_token=""), headers=ADMIN)
    refused = client.post("/api/v1/tokens", json={"name": "ci", "role": "viewer"})
    assert (refused.status_code, "read-only" in refused.text) == (503, True)
    assert [client.get(path).status_code for path in ("/api/v1/tokens", "/healthz")] == [200, 503]


def test_a_transaction_that_the_database_ends_gives_503_and_a_wrong_query_500(make_app):
    app = make_app()

    @app.get("/api/idle")
    def idle(db: Db):
        db.execute(text("SET LOCAL idle_in_transaction_session_timeout = 1"))
        time.sleep(0.3)
        database.now(db)

    @app.get("/api/wrong")
    def wrong(db: Db):
        db.execute(text("DO 'BEGIN RAISE SQLSTATE ''XX000''; END'"))

    client = TestClient(app, headers=ADMIN)
    assert [client.get(path).status_code for path in ("/api/idle", "/api/wrong")] == [503, 500]
