"""One worker process. It does one task at a time; start one for each core."""

import gc
import os
from pathlib import Path

from celery import signals

from harness.system.config import Config
from store import dispatch
from store.settings import ServiceSettings
from worker import queue
from worker.state import WorkerState
from worker.tasks import Tasks


def run_worker(settings: ServiceSettings, config: Config, only: list[str], pulse: Path | None) -> int:
    """Gives the exit status. On SIGTERM it records what it has, gives back the rest, and ends."""
    # Celery objects to root because of pickle, which it is not allowed here.
    os.environ.setdefault("C_FORCE_ROOT", "1")
    app, worker = queue.make_app(settings.broker_url), WorkerState(settings, config, only, pulse)
    tasks = Tasks(worker)

    def work(work_id: int) -> None:
        tasks.do(work_id)

    app.task(name=queue.TASK)(work)
    signals.setup_logging.connect(lambda **_: None, weak=False)
    signals.worker_shutting_down.connect(lambda **_: setattr(worker, "is_draining", True), weak=False)
    queues = [dispatch.queue_of(kind, name) for name in worker.names for kind in ("batch", "triage")]
    worker.open()
    gc.freeze()  # Otherwise each full collection walks all that was imported.
    try:
        quiet = {"without_gossip": True, "without_mingle": True, "without_heartbeat": True, "quiet": True}
        consumer = app.Worker(
            hostname=worker.name,
            pool="solo",
            concurrency=1,
            queues=[dispatch.IMPORT_QUEUE, *queues],
            **quiet,
        )
        consumer.start()  # It logs an error and returns.
        return 0 if worker.is_draining else int(consumer.exitcode or 1)
    finally:
        worker.close()
