from typing import Any

from fastapi import APIRouter

from api.dependencies import SUBMITTER, Cursor, Db, Limit
from api.schemas import Items, Name, TargetOut, WorkerOut
from store import fleet, paging, qualifications

router = APIRouter(tags=["workers"])


@router.get("/targets", response_model=Items[TargetOut])
def list_targets(db: Db, limit: Limit = 100, cursor: Cursor = None) -> Any:
    """Every target that a worker has ever had. One with no `workers` cannot run now."""
    return paging.of_list(list(fleet.targets(db).values()), limit, cursor)


@router.delete("/targets/{name}/qualifications", status_code=204, dependencies=SUBMITTER)
def clear_qualifications(name: Name, db: Db) -> None:
    """Forgets which shaders the target was found unfit for. The next campaign asks again."""
    qualifications.clear(db, name)


@router.get("/workers", response_model=Items[WorkerOut])
def list_workers(db: Db, limit: Limit = 100, cursor: Cursor = None) -> Any:
    return paging.of_list(fleet.roster(db), limit, cursor)
