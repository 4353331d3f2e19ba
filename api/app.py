"""Puts the application together."""

from pathlib import Path
from typing import Any

from fastapi import Depends, FastAPI
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles
from uvicorn.middleware.proxy_headers import ProxyHeadersMiddleware

from api import describing, pages, problems, routes
from api.gate import Gate
from api.schemas import Problem
from api.transactions import Transactions
from fuzzcore.version import VERSION
from store import access, database
from store.settings import ServiceSettings


def create_app(settings: ServiceSettings) -> FastAPI:
    app = FastAPI(title="shadefuzz", version=VERSION, docs_url=None, redoc_url=None, redirect_slashes=False)
    sessions = app.state.sessions = database.connect(settings.database_url)
    app.state.settings, app.state.transactions = settings, Transactions(sessions)
    if settings.admin_token:
        with sessions.begin() as session:
            access.set_built_in(session, settings.admin_token)
    app.add_middleware(Gate, transactions=app.state.transactions, per_minute=settings.requests_per_minute)
    app.add_middleware(ProxyHeadersMiddleware, trusted_hosts=settings.proxies)
    problems.install(app)
    problem = {
        "description": "A problem",
        "content": {problems.MEDIA_TYPE: {"schema": Problem.model_json_schema()}},
    }
    errors: dict[int | str, dict[str, Any]] = {"4XX": problem, "503": problem}
    # The gate has checked the token. This tells /docs to ask for one.
    bearer = [Depends(HTTPBearer(auto_error=False))]
    for router in routes.REST:
        describing.add_roles(router)
        app.include_router(router, prefix="/api/v1", dependencies=bearer, responses=errors)
    app.include_router(routes.OPERATIONS)
    for router in pages.ALL:
        app.include_router(router, include_in_schema=False)
    app.mount("/static", StaticFiles(directory=Path(__file__).parent / "static"))
    return app
