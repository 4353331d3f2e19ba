"""The service's settings, from `SHADEFUZZ_*` in the environment."""

import ipaddress

from pydantic import Field, ValidationError, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from fuzzcore import InputError
from harness.system.deadline import TASK_SECONDS

PREFIX = "SHADEFUZZ_"


class ServiceSettings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix=PREFIX, env_ignore_empty=True, frozen=True)

    database_url: str
    broker_url: str = ""
    admin_token: str = Field("", repr=False)
    #: How the service is reached from outside, for the links in webhooks. With https, cookies are secure.
    public_url: str = ""
    #: How long the trials that belong to no finding are kept.
    retention_days: float = Field(14, gt=0, le=36500)
    #: A worker that is silent for this long has lost its work.
    lease_seconds: float = Field(30, ge=1, le=3600)
    #: A task that takes longer is ended, and tried again.
    task_seconds: float = Field(TASK_SECONDS, ge=1, le=86400)
    requests_per_minute: int = Field(3000, ge=1)
    #: The addresses and networks whose `X-Forwarded-For` and `X-Forwarded-Proto` are believed.
    proxies: str = "127.0.0.1,::1"

    @field_validator("public_url")
    @classmethod
    def _bare(cls, text: str) -> str:
        return text.strip().rstrip("/")

    @field_validator("proxies")
    @classmethod
    def _networks(cls, text: str) -> str:
        """uvicorn would take a misspelt one for a name, and never match it."""
        words = text.replace(",", " ").split()
        return ",".join(str(ipaddress.ip_network(word, strict=False)) for word in words)


def load_settings() -> ServiceSettings:
    try:
        return ServiceSettings()  # type: ignore[call-arg]
    except ValidationError as error:
        first = error.errors()[0]
        cause = "it is not set" if first["type"] == "missing" else first["msg"].removeprefix("Value error, ")
        raise InputError(cause, place=f"{PREFIX}{first['loc'][0]}".upper()) from None
