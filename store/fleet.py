"""Workers, the targets that they announce, and those targets' builds."""

import re
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any

from sqlalchemy import delete, func, select
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Session

from fuzzcore import InputError
from fuzzcore.version import VERSION
from harness.targets import base
from harness.targets.mesa import OFFERED
from store.database import storable
from store.models import Build, Worker

_REMEMBERED = timedelta(days=1)
#: A campaign may name these before any worker has announced them, and then waits for one.
_BUILT_IN = ("swiftshader", "lavapipe", "spirv-opt", "spirv-cross", "naga", *OFFERED)


@dataclass
class TargetStatus:
    name: str
    kind: str = ""
    #: The live workers that have it, and the builds that they have.
    workers: int = 0
    builds: list[Build] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    #: The id of each of those builds, by the key of its survey.
    survey_keys: dict[str, int] = field(default_factory=dict)


def build_id(session: Session, target: str, kind: str, build: base.Build) -> int:
    known = select(Build.id).where(Build.target == target, Build.digest == build.digest)
    if session.scalar(known) is None:
        values = {"kind": kind, "version": storable(build.version), "features": list(build.features)}
        session.execute(
            insert(Build).values(target=target, digest=build.digest, **values).on_conflict_do_nothing()
        )
    found: int = session.execute(known).scalar_one()
    return found


def find_build(session: Session, target: str, digest: str) -> int:
    found: int = session.execute(select(Build.id).filter_by(target=target, digest=digest)).scalar_one()
    return found


def is_later(build: Build, other: Build) -> bool:
    """By their version numbers where those differ, and otherwise by which was first seen later."""
    ours, theirs = (
        [tuple(map(int, number.split("."))) for number in re.findall(r"\d+(?:\.\d+)+", found.version)]
        for found in (build, other)
    )
    if len(ours) == len(theirs) and ours != theirs:
        return ours > theirs
    return build.id > other.id


def live_builds(session: Session, target: str) -> list[Build]:
    status = targets(session).get(target)
    return status.builds if status else []


def announce(
    session: Session, name: str, host: str, targets: list[dict[str, Any]], seconds: float, is_draining: bool
) -> None:
    values = {
        "targets": targets,
        "is_draining": is_draining,
        "alive_until": func.now() + timedelta(seconds=seconds),
    }
    row = insert(Worker).values(name=name, host=host, version=VERSION, **values)
    session.execute(row.on_conflict_do_update(index_elements=[Worker.name], set_=values))


def leave(session: Session, name: str) -> None:
    session.execute(delete(Worker).where(Worker.name == name))


def forget_the_dead(session: Session) -> None:
    session.execute(delete(Worker).where(Worker.alive_until < func.now() - _REMEMBERED))


def workers(session: Session) -> list[tuple[Worker, bool]]:
    """Each with whether it is alive. The living come first."""
    is_alive = Worker.alive_until > func.now()
    return [
        (w, alive)
        for w, alive in session.execute(select(Worker, is_alive).order_by(is_alive.desc(), Worker.name))
    ]


def builds(session: Session, ids: list[int]) -> dict[int, Build]:
    return {build.id: build for build in session.scalars(select(Build).where(Build.id.in_(ids)))}


def roster(session: Session) -> list[dict[str, Any]]:
    """Each worker, with the version of each of its targets."""
    found = workers(session)
    by_id = builds(session, [t["build_id"] for worker, _ in found for t in worker.targets if "build_id" in t])

    def described(target: dict[str, Any]) -> dict[str, Any]:
        build = by_id.get(target.get("build_id", 0))
        return {"name": target["name"], "version": build.version, "build": build.digest} if build else target

    return [
        {name: getattr(worker, name) for name in ("name", "host", "version", "started_at")}
        | {"alive": alive, "draining": worker.is_draining, "targets": list(map(described, worker.targets))}
        for worker, alive in found
    ]


def targets(session: Session) -> dict[str, TargetStatus]:
    """Every target that a worker has ever announced, by name."""
    ever = session.execute(select(Build.target, func.max(Build.kind)).group_by(Build.target))
    found = {name: TargetStatus(name, kind) for name, kind in ever}
    live = [
        (w, target) for w, alive in workers(session) if alive and not w.is_draining for target in w.targets
    ]
    by_id = builds(session, [target["build_id"] for _, target in live if "build_id" in target])
    for worker, target in live:
        status = found.setdefault(target["name"], TargetStatus(target["name"]))
        if "error" in target:
            status.errors.append(f"{worker.name}: {target['error']}")
            continue
        status.workers += 1
        if "survey_key" in target:
            status.survey_keys[target["survey_key"]] = target["build_id"]
        if by_id[target["build_id"]] not in status.builds:
            status.builds.append(by_id[target["build_id"]])
    return dict(sorted(found.items()))


def target_names(session: Session) -> list[str]:
    return sorted({*_BUILT_IN, *targets(session)})


def check_target(session: Session, name: str | None) -> None:
    if name and name not in (known := target_names(session)):
        raise InputError(f"there is no target {name!r:.80}; it may be {', '.join(known)}", place="target")
