from typing import Any

from fastapi import APIRouter

from api import queries
from api.dependencies import SUBMITTER, Db
from api.schemas import Items, Name, TargetOut, WorkerOut
from store import fleet, paging, qualifications

router = APIRouter(tags=["workers"])


@router.get("/targets", response_model=Items[TargetOut])
def list_targets(db: Db, query: queries.Pages) -> Any:
    """Every target that a worker has ever had. One with no `workers` cannot run now."""
    return paging.of_list(list(fleet.targets(db).values()), query.limit, query.cursor)


@router.delete("/targets/{name}/qualifications", status_code=204, dependencies=SUBMITTER)
def clear_qualifications(name: Name, db: Db) -> None:
    """Forgets which shaders the target was found unfit for. The next campaign asks again."""
    qualifications.clear(db, name)


@router.get("/workers", response_model=Items[WorkerOut])
def list_workers(db: Db, query: queries.Pages) -> Any:
    return paging.of_list(fleet.roster(db), query.limit, query.cursor)
