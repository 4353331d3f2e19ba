import dataclasses
import hashlib
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import select, tuple_
from sqlalchemy.orm import Session

from fuzzcore import Log, replay
from harness.findings import filer
from harness.model import stored
from harness.model.shader import Shader
from harness.reference.ranges import with_expectations
from harness.trials import loop
from store import blobs, clocks, corpora, counts, filing, packs, paging
from store.database import allow_long_pause, now, require, storable
from store.errors import NotFoundError
from store.models import Campaign, KindCount, Lane, TimeCount, Trial, Work


class Done(NamedTuple):
    trial: loop.Trial
    #: None for a generated program.
    file_id: int | None
    build_id: int


def record(session: Session, work: Work, batch: Sequence[Done]) -> None:
    """The caller holds the lease, and ends it in the same transaction."""
    if not batch:
        return
    campaign = require(session, Campaign, work.campaign_id or 0)
    if not all(done.file_id for done in batch):
        generated = corpora.generated_file(session).id
        batch = [done._replace(file_id=done.file_id or generated) for done in batch]
    rows = [_row(campaign.id, done) for done in batch]
    _store_files(session, list(zip(rows, (done.trial for done in batch), strict=True)))
    session.add_all(rows)
    session.flush()
    for row, (trial, _, _) in zip(rows, batch, strict=True):
        for case in trial.cases:
            found = filer.admit(filing.Findings(session, row), case, decides_trial=len(trial.cases) == 1)
            row.finding_id = row.finding_id or found
        for case in trial.original_cases:
            filer.admit(filing.Findings(session, row), case)
    _count(session, campaign, work.target, batch)


def _store_files(session: Session, batch: Sequence[tuple[Trial, loop.Trial]]) -> None:
    """Passing and skipped trials share a pack, which has generated programs without their answers.

    The others are kept for longer, and so each has blobs of its own.
    """
    passing: list[tuple[Log, Shader | None]] = []
    packed: list[Trial] = []
    contents: list[tuple[Sequence[Trial], str, bytes]] = []
    for row, trial in batch:
        if (log := trial.input.log) is None:
            continue
        program = trial.input.original.shader if trial.is_generated else None
        if trial.outcome in ("ok", "skipped"):
            row.place = len(passing)
            passing.append((log, program.without_expectations() if program else None))
            packed.append(row)
        else:
            contents.append(([row], "log", log.to_bytes()))
            contents += [([row], "shader", stored.dump(program))] if program else []
    if passing:
        contents.append((packed, "log", packs.pack(passing)))
    keys = blobs.put_all(session, [data for _, _, data in contents])
    for (rows, column, _), key in zip(contents, keys, strict=True):
        for row in rows:
            setattr(row, column, key)


def _row(campaign_id: int, done: Done) -> Trial:
    trial, made = done.trial, done.trial.input
    return Trial(
        campaign_id=campaign_id,
        number=made.number,
        target=trial.target,
        file_id=done.file_id,
        module=storable(made.original.shader.subject),
        seed=made.seed,
        build_id=done.build_id,
        options=list(trial.options),
        outcome=trial.outcome,
        message=storable(trial.message[-4000:]),
        variant_sha256=hashlib.sha256(made.spirv).digest() if made.spirv else None,
        steps=len(made.log.steps) if made.log else 0,
        seconds=trial.seconds,
    )


def _count(session: Session, campaign: Campaign, target: str, batch: Sequence[Done]) -> None:
    logs = [done.trial.input.log for done in batch if done.trial.input.log]
    moment, start = now(session), campaign.started_at or campaign.created_at
    period = start + (moment - start) // counts.PERIOD * counts.PERIOD
    counts.add_outcomes(
        session, Counter((campaign.id, target, done.file_id or 0, str(done.trial.outcome)) for done in batch)
    )
    counts.add(
        session,
        KindCount,
        ("campaign_id", "kind"),
        Counter((campaign.id, k) for log in logs for k in log.kinds),
    )
    counts.add(session, TimeCount, ("campaign_id", "at"), {(campaign.id, period): len(batch)})
    lane = session.get_one(
        Lane, (campaign.id, target), with_for_update={"key_share": True}, populate_existing=True
    )
    lane.trials_done += len(batch)
    clocks.note_batch(campaign, lane, moment)
    counts.add_exercised(session, campaign.id, target, [done.trial for done in batch])
    edges: dict[int, int] = {}
    for trial, _, build_id in (done for done in batch if done.trial.edges):
        edges[build_id] = edges.get(build_id, 0) | trial.edges
    counts.add_edges(session, lane, edges, (moment - start).total_seconds())


def page(
    session: Session, campaign_id: int, limit: int, cursor: str | None, outcome: str | None = None
) -> paging.Page[Trial]:
    """In order of number."""
    require(session, Campaign, campaign_id)
    query = select(Trial).filter_by(campaign_id=campaign_id, **({"outcome": outcome} if outcome else {}))
    if cursor:
        number, _, target = cursor.partition("~")
        query = query.where(tuple_(Trial.number, Trial.target) > (paging.cursor_number(number), target))
    rows = list(session.scalars(query.order_by(Trial.number, Trial.target).limit(limit + 1)))
    return paging.Page(
        rows[:limit], f"{rows[limit - 1].number}~{rows[limit - 1].target}" if len(rows) > limit else None
    )


def log(session: Session, trial: Trial) -> bytes:
    """With the facts of its original's inputs, so that it replays on the bare module."""
    steps, facts = Log.from_bytes(_stored_log(session, trial)), _stored_shader(session, trial).code.uniforms
    return dataclasses.replace(steps, uniforms=facts).to_bytes()


def _stored_log(session: Session, trial: Trial) -> bytes:
    if trial.log is None:
        raise NotFoundError(f"trial {trial.id} made no variant: {trial.message}")
    data = blobs.get(session, trial.log)
    return data if trial.place is None else packs.unpack(data, trial.place).log


def _has_packed_program(trial: Trial) -> bool:
    return trial.place is not None and trial.file.corpus_id is None


def _stored_shader(session: Session, trial: Trial) -> Shader:
    """The original with its inputs, and with the module that was fuzzed as its subject."""
    if trial.log and _has_packed_program(trial):
        program = packs.unpack(blobs.get(session, trial.log), trial.place or 0).shader
        return stored.load(Shader, program or b"").about(trial.module)
    key = trial.shader or trial.file.shader
    if key is None:
        raise NotFoundError(f"trial {trial.id} has no original, because of a fault in the generator")
    return stored.load(Shader, blobs.get(session, key)).about(trial.module)


def stored_input(session: Session, trial: Trial) -> bytes:
    """A packed program is interpreted for its answers, which can take seconds."""
    shader = _stored_shader(session, trial)
    allow_long_pause(session)
    return stored.dump(with_expectations(shader) if _has_packed_program(trial) else shader)


def original(session: Session, trial: Trial) -> bytes:
    return _stored_shader(session, trial).code.spirv


def variant(session: Session, trial: Trial) -> bytes:
    """Made again from the log, which is much smaller to keep."""
    steps, code = Log.from_bytes(_stored_log(session, trial)), _stored_shader(session, trial).code
    if trial.variant_sha256 is None:
        raise NotFoundError(f"trial {trial.id} made no variant, because of a fault in the fuzzer")
    return replay(code.spirv, steps, uniforms=code.uniforms).spirv
