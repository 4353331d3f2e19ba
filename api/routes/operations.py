from collections.abc import Iterator

from fastapi import APIRouter, HTTPException, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from api.dependencies import Db
from api.rendering import render
from fuzzcore.version import VERSION
from store import database, metrics

router = APIRouter(tags=["operations"])


@router.get("/healthz")
def health(request: Request) -> dict[str, str]:
    """Needs no token, and waits behind no other request. 503 while the database is away or read-only."""
    with request.app.state.sessions() as session:
        if database.is_read_only(session):
            raise HTTPException(503, "the database is read-only")
    return {"status": "ok", "version": VERSION}


class _Figures(Collector):
    def __init__(self, found: list[metrics.Metric]) -> None:
        self._found = found

    def collect(self) -> Iterator[GaugeMetricFamily]:
        for metric in self._found:
            family = GaugeMetricFamily(f"shadefuzz_{metric.name}", metric.help, labels=metric.labels)
            for *labels, value in metric.rows:
                family.add_metric(labels, value)
            yield family


@router.get("/metrics", include_in_schema=False)
def prometheus(db: Db) -> Response:
    return Response(generate_latest(_Figures(metrics.read(db))), media_type=CONTENT_TYPE_LATEST)


@router.get("/docs", include_in_schema=False)
def docs(request: Request) -> Response:
    return render(request, "docs.html")
