import re
import subprocess
import sys
from pathlib import Path

import pytest
from fastapi.testclient import TestClient

from api import pages
from api.app import create_app
from harness.model import limits
from store import access
from store.models import Token
from store.settings import ServiceSettings
from tests.support.planted import FILES, WEIGHTS

OPEN = {"/healthz", "/sign-in"}


@pytest.fixture
def app(sessions, database_url):
    made = create_app(ServiceSettings(database_url=database_url, admin_token="admin-secret"))
    yield made
    made.state.sessions.kw["bind"].dispose()


def bearer(secret):
    return {"Authorization": f"Bearer {secret}"}


def secrets_by_role(client):
    made = (
        client.post("/api/v1/tokens", json={"name": role, "role": role}, headers=bearer("admin-secret"))
        for role in access.ROLES
    )
    return dict(zip(access.ROLES, (response.json()["token"] for response in made), strict=True))


def needed_role(method, path):
    if re.search("/(tokens|webhook|trackers|admin)", path):
        return "admin"
    is_reading = method == "GET" and not path.endswith(("/new", "/edit"))
    return "viewer" if is_reading or path.endswith(("/sign-out", "/seen")) else "submitter"


def concrete(path):
    words = {
        "id": "99",
        "name": "none",
        "target": "none",
        "action": "pause" if "campaigns" in path else "delete",
        "what": "log",
        "which": "actual",
    }
    return path.format(**words)


def signed_in(app, secret):
    client = TestClient(app, follow_redirects=False)
    client.post("/sign-in", data={"token": secret})
    return client, re.search('name="csrf" value="(.*?)"', client.get("/").text)[1]


def test_every_rest_route_refuses_a_missing_token_and_too_weak_a_role(app):
    client = TestClient(app)
    secrets = secrets_by_role(client)
    routes = [
        (method.upper(), path)
        for path, methods in app.openapi()["paths"].items()
        for method in methods
        if path not in OPEN
    ]
    assert len(routes) > 30
    for method, path in [*routes, ("GET", "/metrics")]:
        for headers in ({}, bearer("wrong")):
            assert client.request(method, concrete(path), headers=headers, content=b"{").status_code == 401, (
                path
            )
        for role, secret in secrets.items():
            status = client.request(method, concrete(path), headers=bearer(secret), json={}).status_code
            assert (status == 403) == (
                access.ROLES.index(role) < access.ROLES.index(needed_role(method, path))
            ), (role, path)
            assert status not in (401, 500)


def test_every_page_needs_a_sign_in_a_role_and_its_own_form(app):
    stranger = TestClient(app, follow_redirects=False)
    clients = {role: signed_in(app, secret) for role, secret in secrets_by_role(stranger).items()}
    routes = [
        (method, route.path) for router in pages.ALL for route in router.routes for method in route.methods
    ]
    for method, path in sorted(
        (route for route in routes if route[1] not in OPEN), key=lambda route: route[1] == "/sign-out"
    ):
        assert stranger.request(method, concrete(path)).headers["location"].startswith("/sign-in"), path
        for role, (client, csrf) in clients.items():
            if method == "POST":
                assert client.post(concrete(path), data={"csrf": "0" * 64}).status_code == 403, path
            status = client.request(method, concrete(path), data={"csrf": csrf}).status_code
            assert (status == 403) == (
                access.ROLES.index(role) < access.ROLES.index(needed_role(method, path))
            ), (role, path)
            assert status < 500


def test_a_token_is_stored_hashed_and_revoking_it_ends_its_sign_ins(app, db):
    rest = TestClient(app)
    secret = secrets_by_role(rest)["viewer"]
    browser, _ = signed_in(app, secret)
    token = db.query(Token).filter_by(name="viewer").one()
    assert secret not in repr(vars(token))
    assert browser.get("/api/v1/campaigns").status_code == 401
    rest.delete(f"/api/v1/tokens/{token.id}", headers=bearer("admin-secret"))
    assert (
        rest.get("/api/v1/campaigns", headers=bearer(secret)).status_code,
        browser.get("/").status_code,
    ) == (401, 303)


@pytest.mark.parametrize(
    "wanted", ["//elsewhere.example", "https://elsewhere.example", "/\\elsewhere.example"]
)
def test_signing_in_sets_a_safe_cookie_and_stays_on_the_site(app, wanted):
    response = TestClient(app, follow_redirects=False).post(
        "/sign-in", data={"token": "admin-secret", "next": wanted}
    )
    assert response.headers["location"] == "/"
    assert {"HttpOnly", "SameSite=lax"} <= set(response.headers["set-cookie"].split("; "))
    assert "script-src 'self';" in response.headers["content-security-policy"]


def test_a_body_is_not_read_before_the_token_the_role_and_the_size_are_checked(app):
    def body():
        raise AssertionError("it was read")
        yield

    client = TestClient(app)
    form = {"Content-Type": "multipart/form-data; boundary=x"}
    too_large = bearer("admin-secret") | {"Content-Length": str(limits.UPLOAD_BYTES + 1)}
    for headers, status in (({}, 401), (bearer(secrets_by_role(client)["viewer"]), 403), (too_large, 413)):
        assert client.post("/api/v1/corpora", content=body(), headers=form | headers).status_code == status
    unsized = iter([b" " * limits.MIB, b"{}"])
    assert (
        client.post("/api/v1/campaigns", content=unsized, headers=bearer("admin-secret")).status_code == 413
    )


def test_the_rate_is_limited(sessions, database_url):
    client = TestClient(
        create_app(ServiceSettings(database_url=database_url, admin_token="a", requests_per_minute=2))
    )
    for headers, status in ((bearer("a"), 200), (bearer("b"), 401)):
        responses = [client.get("/api/v1/targets", headers=headers) for _ in range(3)]
        assert [response.status_code for response in responses] == [status, status, 429]
        assert int(responses[-1].headers["Retry-After"]) > 0


def test_health_says_when_the_database_is_away(app, tmp_path):
    assert TestClient(app).get("/healthz").status_code == 200
    away = create_app(ServiceSettings(database_url=f"postgresql://nobody@/none?host={tmp_path}"))
    assert TestClient(away).get("/healthz").status_code == 503


def test_schemathesis_finds_no_server_error(service, tmp_path):
    """The scheduler is stopped first, so that no made-up webhook address is ever called."""
    corpus = service.upload("small", FILES)
    service.ended(
        service.post("/campaigns", corpus=corpus, targets=["planted"], trials=2, fuzzer=WEIGHTS)["id"]
    )
    for part in (service.scheduler, *service.workers):
        part.stop()
    command = [
        Path(sys.executable).with_name("schemathesis"),
        "run",
        f"{service.url}/openapi.json",
        "--seed",
        "1",
        "-n",
        "12",
    ]
    command += [
        "--checks",
        "not_a_server_error",
        "--phases",
        "examples,coverage,fuzzing",
        "-H",
        f"Authorization: Bearer {service.token}",
    ]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout[-6000:]
    assert int(re.search(r"(\d+) generated", done.stdout)[1]) > 500
