from typing import Any

from fastapi import APIRouter, Response

from api import downloads, queries
from api.dependencies import Db, Id
from api.schemas import Items, TrialOut
from store import trials
from store.database import require
from store.models import Trial

router = APIRouter(tags=["trials"])


@router.get("/campaigns/{id}/trials", response_model=Items[TrialOut])
def list_trials(id: Id, db: Db, query: queries.Trials) -> Any:
    return trials.page(db, id, query.limit, query.cursor, query.outcome)


@router.get("/trials/{id}", response_model=TrialOut)
def get_trial(id: Id, db: Db) -> Any:
    return require(db, Trial, id)


@router.get("/trials/{id}/log", **downloads.documented("jsonl"))
def get_log(id: Id, db: Db) -> Response:
    """It replays on the original, and on the input."""
    return downloads.of_trial(db, id, "log")


@router.get("/trials/{id}/variant", **downloads.documented("spv"))
def get_variant(id: Id, db: Db) -> Response:
    return downloads.of_trial(db, id, "variant")


@router.get("/trials/{id}/original", **downloads.documented("spv"))
def get_original(id: Id, db: Db) -> Response:
    """As the worker compiled it."""
    return downloads.of_trial(db, id, "original")


@router.get("/trials/{id}/input", **downloads.documented("shadefuzz"))
def get_input(id: Id, db: Db) -> Response:
    """The original with its inputs, as a `.shadefuzz` file for `replay`, `run` and `hunt`."""
    return downloads.of_trial(db, id, "input")
