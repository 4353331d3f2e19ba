"""What `/docs` says beyond the routes' own signatures."""

from collections.abc import Iterator
from typing import Any

from fastapi import APIRouter
from fastapi.dependencies.models import Dependant
from fastapi.routing import APIRoute
from pydantic import TypeAdapter

from fuzzcore import Settings, catalogue
from fuzzcore.strategies import STRATEGIES
from store.access import ROLES

_MEANINGS = {
    "passes": "Use just these. With none, each variant draws its own.",
    "all_passes": "Use every pass in every variant.",
    "without": "Never use these passes.",
    "strategy": "How passes are ordered. With none, each variant draws one.",
    "max_transformations": "The most steps in a variant.",
    "max_new_ids": "A variant stops at this many new ids.",
    "exact_floats": "Only steps that cannot change a float's value.",
    "capabilities": "The SPIR-V capabilities that a variant may gain. If it is left out, the target's.",
}


def add_fuzzer_fields(schema: dict[str, Any]) -> None:
    fields = TypeAdapter(Settings).json_schema()["properties"]
    for name, field in fields.items():
        field["description"] = _MEANINGS[name]
    fields["passes"]["items"]["enum"] = fields["without"]["items"]["enum"] = sorted(catalogue.passes())
    fields["strategy"]["anyOf"][0]["enum"] = list(STRATEGIES)
    del fields["capabilities"]["default"]
    schema.pop("propertyNames", None)
    schema.update(properties=fields, additionalProperties=False)


def add_roles(router: APIRouter) -> None:
    for route in router.routes:
        if isinstance(route, APIRoute) and "x-role" not in (route.openapi_extra or {}):
            role = max(_roles_in(route.dependant), key=ROLES.index, default=ROLES[0])
            route.description = f"{route.description}\n\nNeeds the role `{role}`.".strip()
            route.openapi_extra = {**(route.openapi_extra or {}), "x-role": role}


def _roles_in(dependant: Dependant) -> Iterator[str]:
    if role := getattr(dependant.call, "role", None):
        yield role
    for inner in dependant.dependencies:
        yield from _roles_in(inner)
