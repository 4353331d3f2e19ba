"""The task that surveys a build, or takes up the stored survey, and files what it finds."""

from sqlalchemy.orm import Session

from harness.trials.survey import survey_key
from harness.trials.surveying import advance
from harness.trials.surveys import STEP_SECONDS
from store import lanes, leases, surveys
from store.models import Work
from worker.state import WorkerState


def survey_build(worker: WorkerState, work: Work) -> None:
    """Each step is stored, so any worker can go on from there, for any campaign."""
    target, survey_id = worker.targets[work.target], work.subject_id or 0
    survey = worker.transaction(lambda session: surveys.so_far(session, survey_id))

    def save(session: Session) -> bool:
        leases.hold(session, work)
        surveys.save(session, survey_id, survey)
        lanes.note_outage(session, work.campaign_id or 0, work.target, "")
        return leases.may_go_on(session, work) and not worker.is_draining

    def give_back() -> None:
        worker.probe_now(work.target)
        worker.transaction(lambda session: leases.release(session, work))

    while not survey.is_finished:
        advance(survey, target, worker.targets.tools, STEP_SECONDS)
        worker.extend_deadline()
        # What another build has answered must not be stored under this key.
        if survey_key(target) != work.key or not worker.transaction(save):
            return give_back()
    cases = survey.cases_on(target)
    worker.build_id(target, target.build)
    if survey_key(target) != work.key:
        return give_back()

    def record(session: Session) -> None:
        leases.finish(session, work)
        surveys.file(session, work, cases)
        lanes.note_outage(session, work.campaign_id or 0, work.target, "")

    return worker.transaction(record)
