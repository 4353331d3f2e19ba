"""Celery, used only to say that there is work. A message holds an id, and may be lost or come twice."""

import os

from celery import Celery

from fuzzcore import InputError

TASK = "shadefuzz.work"
#: Celery takes an address with no scheme for AMQP, and would wait for such a server for ever.
_SCHEMES = ("redis://", "rediss://", "redis+socket://", "sentinel://")


def make_app(broker_url: str) -> Celery:
    if not broker_url:
        raise InputError("it is not set", place="SHADEFUZZ_BROKER_URL")
    if not broker_url.startswith(_SCHEMES):
        raise InputError("it is not a URL such as redis://:password@host/0", place="SHADEFUZZ_BROKER_URL")
    # Celery reads these at each use, and prefers them to what it is given. They are another program's.
    for name in [name for name in os.environ if name.startswith("CELERY_")]:
        del os.environ[name]
    app = Celery("shadefuzz", broker=broker_url, set_as_current=False)
    app.conf.update(
        accept_content=["json"],
        task_ignore_result=True,
        task_publish_retry=False,
        worker_prefetch_multiplier=1,
        worker_enable_remote_control=False,
        worker_hijack_root_logger=False,
        worker_redirect_stdouts=False,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        broker_channel_error_retry=True,
        # Without timeouts, a worker can wait for good on a Redis that has restarted.
        broker_transport_options={
            "socket_timeout": 10,
            "max_retries": 1,
            "health_check_interval": 5,
            "polling_interval": 1,
        },
    )
    return app


def announce(app: Celery, work_id: int, queue: str) -> None:
    """It never expires: a worker would compare that with its own clock, and a stale message does no harm."""
    app.send_task(TASK, (work_id,), queue=queue)
