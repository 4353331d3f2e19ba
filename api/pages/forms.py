"""What the dashboard's forms share. One that is refused comes back with the cause, and as it was typed."""

from typing import Any

from pydantic import ValidationError
from sqlalchemy.orm import Session
from starlette.datastructures import FormData

from api.problems import describe
from api.schemas import CampaignIn
from fuzzcore import InputError
from fuzzcore.strategies import STRATEGIES
from harness.trials.sources import USUAL_GENERATED
from store import corpora, fleet

REFUSALS = (InputError, ValidationError)


def refusal(db: Session, error: Exception, form: FormData) -> dict[str, Any]:
    db.expire_all()
    return {
        "error": describe(error.errors()) if isinstance(error, ValidationError) else str(error),
        "given": form,
    }


def filled(form: FormData, *names: str) -> dict[str, Any]:
    return {
        name: value.strip() for name in names if isinstance(value := form.get(name), str) and value.strip()
    }


def campaign_in(form: FormData) -> CampaignIn:
    fields, amount = (
        filled(form, "name", "corpus", "seed", "generated"),
        filled(form, "amount").get("amount", ""),
    )
    if not form.getlist("targets"):
        raise InputError("choose one or more", place="targets")
    fuzzer: dict[str, Any] = filled(form, "strategy") | {
        name: name in form for name in ("all_passes", "exact_floats")
    }
    try:
        fuzzer |= {name: int(value) for name, value in filled(form, "max_transformations").items()}
        budget = {"trials": amount} if form.get("unit") == "trials" else {"seconds": 60 * float(amount)}
    except ValueError:
        raise InputError("the budget and the most steps have to be numbers") from None
    fuzzer["passes"] = filled(form, "passes").get("passes", "").replace(",", " ").split()
    fields |= {"targets": form.getlist("targets"), "fuzzer": fuzzer, "feedback": "feedback" in form}
    return CampaignIn.model_validate(fields | budget)


def campaign_choices(db: Session) -> dict[str, Any]:
    names = dict.fromkeys([*corpora.names(db), corpora.BUNDLED])
    return {
        "corpus_names": list(names),
        "targets": fleet.targets(db),
        "strategies": list(STRATEGIES),
        "usual_generated": USUAL_GENERATED,
    }
