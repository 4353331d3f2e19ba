"""The REST client of the commands that talk to a service."""

import os
import time
from collections.abc import Iterator
from typing import Any

import httpx

from fuzzcore import InputError
from harness.system.deadline import DeadlineError, deadline

#: A read is tried for this long, since a service may restart during a night's wait.
_PATIENCE_SECONDS = 300
#: For a whole request with its answer. httpx's own timeout is for each read.
_WHOLE_SECONDS, _UPLOAD_SECONDS = 600, 4 * 3600


class Client:
    def __init__(self) -> None:
        self.url = (os.environ.get("SHADEFUZZ_URL") or "http://127.0.0.1:8000").strip().rstrip("/")
        token = os.environ.get("SHADEFUZZ_TOKEN", "").strip()
        if not (token and token.isascii() and token.isprintable()):
            raise InputError("set it to a token of the service", place="SHADEFUZZ_TOKEN")
        if "://" not in self.url:
            self.url = f"http://{self.url}"
        try:
            self._http = httpx.Client(headers={"Authorization": f"Bearer {token}"}, timeout=120)
        except OSError as error:
            place = "SSL_CERT_FILE or SSL_CERT_DIR"
            raise InputError(f"the certificates cannot be read: {error}", place=place) from None
        except (ImportError, ValueError, httpx.InvalidURL) as error:
            place = "HTTP_PROXY, HTTPS_PROXY, ALL_PROXY or NO_PROXY"
            raise InputError(f"the proxy cannot be used: {error}", place=place) from None
        self._has_answered = False

    def request(self, method: str, path: str, **options: Any) -> httpx.Response:
        may_wait = method == "GET" and self._has_answered
        give_up = time.monotonic() + (_PATIENCE_SECONDS if may_wait else 0)
        while True:
            try:
                with deadline(_UPLOAD_SECONDS if "files" in options else _WHOLE_SECONDS, "its answer"):
                    response = self._http.request(method, f"{self.url}/api/v1{path}", **options)
                if response.is_success:
                    self._has_answered = True
                    return response
                cause, may_pass = _cause(response), response.status_code in (429, 502, 503, 504)
            except (httpx.HTTPError, httpx.InvalidURL, UnicodeError, DeadlineError) as error:
                cause, may_pass = f"cannot be reached: {error}", True
            if not may_pass or time.monotonic() > give_up:
                raise InputError(cause, file=self.url)
            time.sleep(2)

    def get(self, path: str, **params: Any) -> Any:
        response = self.request("GET", path, params=given(params))
        try:
            return response.json()
        except ValueError:
            raise InputError("it does not answer as shadefuzz does", file=self.url) from None

    def items(self, path: str, **params: Any) -> Iterator[dict[str, Any]]:
        page: Any = {"next": None}
        while True:
            page = self.get(path, cursor=page["next"], **params)
            yield from page["items"]
            if page["next"] is None:
                return


def given(params: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in params.items() if value not in (None, "")}


def _cause(response: httpx.Response) -> str:
    try:
        return str(response.json()["detail"])
    except (ValueError, KeyError, TypeError):
        return f"it answered {response.status_code} {response.reason_phrase}"
