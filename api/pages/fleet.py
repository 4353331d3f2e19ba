"""The workers, the surveys of their builds, and the features that a survey tries."""

from fastapi import APIRouter, Request, Response

from api.dependencies import SUBMITTER, Db, Id, SignedForm
from api.rendering import render, see
from api.schemas import Name
from fuzzcore.generator.features import FEATURES
from store import fleet, qualifications, surveys
from store.database import require
from store.models import Survey

router = APIRouter()


@router.get("/workers")
def workers(request: Request, db: Db) -> Response:
    return render(
        request,
        "workers.html",
        workers=fleet.roster(db),
        targets=fleet.targets(db),
        surveys=surveys.of_live_builds(db),
    )


@router.post("/targets/{name}/requalify", dependencies=SUBMITTER)
def requalify(request: Request, name: Name, form: SignedForm, db: Db) -> Response:
    qualifications.clear(db, name)
    return see(request, "/workers")


@router.get("/surveys/{id}")
def survey_page(request: Request, id: Id, db: Db) -> Response:
    return render(request, "survey.html", survey=require(db, Survey, id))


@router.get("/features")
def feature_list(request: Request) -> Response:
    return render(request, "features.html", features=FEATURES.values())
