import signal

from sqlalchemy import select

from store.models import Work
from tests.support import outages
from tests.support.cluster import eventually
from tests.support.fixtures import running_service
from tests.support.planted import FILES


def test_a_campaign_outlives_one_of_each_fault(tmp_path):
    struck, is_same = outages.run(tmp_path, 8, 400)
    assert (struck.total(), is_same) == (8, True)


def test_a_trial_that_kills_its_worker_is_set_aside_alone(tmp_path):
    with running_service(tmp_path, SHADEFUZZ_LEASE_SECONDS="2") as service:
        service.bugs.write_text("")
        request = {"corpus": service.upload("small", FILES), "targets": ["planted"], "seed": 2, "trials": 3}
        request["fuzzer"] = {"max_transformations": 20}
        calm = service.ended(service.post("/campaigns", **request)["id"])["id"]
        # The planted compiler kills its worker when it is given the module with this hash.
        service.bugs.write_text(service.variants(calm)[1][-1])
        campaign = service.post("/campaigns", **request)["id"]

        def has_ended():
            for worker in service.workers:
                if not worker.is_running:
                    worker.start()
            return service.get(f"/campaigns/{campaign}")["finished_at"]

        eventually(has_ended, 240)
        ended = service.get(f"/campaigns/{campaign}")
        assert (ended["state"], ended["trials_done"]) == ("finished", 2)
        assert [warning.partition(" after")[0] for warning in ended["warnings"]] == [
            "trial 1 on planted is set aside"
        ]


def test_a_worker_drains_and_a_campaign_says_that_it_has_none(tmp_path):
    with running_service(tmp_path, workers=1) as service:
        service.bugs.write_text("")
        campaign = service.post(
            "/campaigns",
            corpus=service.upload("small", FILES),
            targets=["planted"],
            seed=1,
            trials=60,
            fuzzer={"max_transformations": 5},
        )["id"]
        eventually(lambda: service.get(f"/campaigns/{campaign}")["trials_done"])
        (worker,) = service.workers
        worker.process.send_signal(signal.SIGTERM)
        assert worker.process.wait(60) == 0
        with service.sessions() as session:
            assert {(work.lease, work.attempts) for work in session.scalars(select(Work))} == {(None, 0)}
        assert service.get(f"/campaigns/{campaign}")["warnings"] == ["no live worker has the target planted"]
        service.start_worker()
        assert service.ended(campaign)["trials_done"] == 60
