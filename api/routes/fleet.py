from typing import Any

from fastapi import APIRouter

from api import queries
from api.dependencies import SUBMITTER, Db, Id
from api.schemas import FeatureOut, Items, Name, SurveyDetail, TargetOut, WorkerOut
from fuzzcore.generator.features import FEATURES
from store import fleet, paging, qualifications, surveys
from store.database import require
from store.models import Survey

router = APIRouter(tags=["workers"])


@router.get("/targets", response_model=Items[TargetOut])
def list_targets(db: Db, query: queries.Pages) -> Any:
    """Every target that a worker has ever had. One with no `workers` cannot run now."""
    found = [
        vars(target) | {"surveys": list(surveys.kept(db, target.survey_keys).values())}
        for target in fleet.targets(db).values()
    ]
    return paging.of_list(found, query.limit, query.cursor)


@router.get("/features", response_model=Items[FeatureOut])
def list_features(query: queries.Pages) -> Any:
    """What a campaign can avoid or favour."""
    return paging.of_list(list(FEATURES.values()), query.limit, query.cursor)


@router.get("/surveys/{id}", response_model=SurveyDetail)
def get_survey(id: Id, db: Db) -> Any:
    """What a build makes of each feature. A target and a campaign list theirs."""
    return require(db, Survey, id)


@router.delete("/targets/{name}/qualifications", status_code=204, dependencies=SUBMITTER)
def clear_qualifications(name: Name, db: Db) -> None:
    """Forgets which shaders the target was found unfit for, and its surveys. The next campaign asks again."""
    qualifications.clear(db, name)


@router.get("/workers", response_model=Items[WorkerOut])
def list_workers(db: Db, query: queries.Pages) -> Any:
    return paging.of_list(fleet.roster(db), query.limit, query.cursor)
