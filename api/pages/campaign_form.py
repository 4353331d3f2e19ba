"""The fields that say what a campaign does, for starting one and for a schedule."""

import dataclasses
import math
from typing import Any

from sqlalchemy.orm import Session
from starlette.datastructures import FormData

from api.pages.forms import filled
from api.schemas import CampaignIn
from fuzzcore import InputError, Settings, catalogue
from fuzzcore.strategies import STRATEGIES
from harness.trials.sources import USUAL_GENERATED
from store import campaigns, corpora, fleet
from store.database import require
from store.models import Corpus

_FLAGS = ("all_passes", "exact_floats")
_WISHES = ("avoid", "favour")
_LIMITS = {"max_transformations": "most steps", "max_new_ids": "most new ids"}
_MOST_MINUTES = 366 * 24 * 60


def campaign_in(db: Session, form: FormData, name: str = "") -> CampaignIn:
    if not form.getlist("targets"):
        raise InputError("choose one or more", place="targets")
    fields = filled(form, "corpus", "seed", "generated", "baseline", "triage_seconds") | _budget(form)
    if revision := filled(form, "revision").get("revision"):
        ids = {str(n): id_ for n, id_ in corpora.revisions(db).get(fields.get("corpus", ""), {}).items()}
        if revision not in ids:
            raise InputError(f"that corpus has no revision {revision:.20}", place="revision")
        fields["corpus"] = ids[revision]
    fields |= {"name": name, "targets": form.getlist("targets"), "feedback": "feedback" in form}
    fields |= {name: form.getlist(name) for name in _WISHES}
    return CampaignIn.model_validate(fields | {"fuzzer": _fuzzer(form)})


def _budget(form: FormData) -> dict[str, Any]:
    amount = filled(form, "amount").get("amount", "")
    if form.get("unit") == "trials":
        return {"trials": amount}
    try:
        minutes = float(amount)
    except ValueError:
        minutes = math.nan
    if not 0 < minutes <= _MOST_MINUTES:
        raise InputError(
            f"it should be a number of minutes, above 0 and up to {_MOST_MINUTES:,}", place="budget"
        )
    return {"seconds": 60 * minutes}


def _fuzzer(form: FormData) -> dict[str, Any]:
    def words(name: str) -> list[str]:
        return " ".join(map(str, form.getlist(name))).replace(",", " ").split()

    found = filled(form, "strategy") | {name: name in form for name in _FLAGS}
    found |= {name: words(name) for name in ("passes", "without")}
    if capabilities := words("capabilities"):
        found["capabilities"] = [name for name in capabilities if name != "none"]
    for name, text in filled(form, *_LIMITS).items():
        try:
            Settings(**{name: int(text)})  # type: ignore[arg-type]
        except (ValueError, InputError) as error:
            cause = (
                error.cause.replace(name, "it")
                if isinstance(error, InputError)
                else "it should be a whole number"
            )
            raise InputError(cause, place=_LIMITS[name]) from None
        found[name] = int(text)
    return found


def filled_from(db: Session, request: campaigns.Request, **more: str) -> FormData:
    """The form as it would have been sent."""
    fields = dataclasses.asdict(request) | request.fuzzer | more
    if isinstance(request.corpus, int):
        corpus = require(db, Corpus, request.corpus)
        fields |= {"corpus": corpus.name, "revision": corpus.revision}
    if "capabilities" in fields:
        fields["capabilities"] = ", ".join(fields["capabilities"]) or "none"
    fields |= {name: ", ".join(fields[name]) for name in _WISHES}
    fields["unit"] = "trials" if request.trials else "minutes"
    fields["amount"] = request.trials or f"{(request.seconds or 0) / 60:.12g}"
    return FormData(
        [
            (name, str(value))
            for name, values in fields.items()
            for value in (values if isinstance(values, list) else [values])
            if value is not None and value is not False
        ]
    )


def choices(db: Session) -> dict[str, Any]:
    revisions = corpora.revisions(db)
    return {
        "revisions": revisions | {corpora.BUNDLED: revisions.get(corpora.BUNDLED, {})},
        "targets": fleet.targets(db),
        "passes": {
            name: catalogue.describe(p.propose)["summary"] for name, p in sorted(catalogue.passes().items())
        },
        "strategies": list(STRATEGIES),
        "usual_generated": USUAL_GENERATED,
    }
