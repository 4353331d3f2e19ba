"""Times the pages with a large store, sends a burst of requests, or follows a worker's memory."""

import argparse
import itertools
import statistics
import time
from collections import Counter

import httpx
from sqlalchemy import text

from cli.servers import Service
from harness.system.tools import scratch_folder
from tests.support.bursts import burst
from tests.support.cluster import Cluster, bundled_files, cluster, eventually, resident_megabytes

_REQUESTS = 20
_TARGETS = """
[targets.yes]
kind = "command"
command = ["true", "{input}"]
[targets.no]
kind = "command"
command = ["sh", "-c", 'spirv-dis "$0" | grep -q Flatten && echo error: no && exit 1; true', "{input}"]
"""
#: Copies of one real campaign and one real finding. Half of the trials go into that campaign.
_FILL = """
INSERT INTO campaigns (name, corpus_id, seed, trials, fuzzer, state, error, is_thinned, started_at,
  finished_at)
SELECT 'night ' || n, corpus_id, n, 5000, fuzzer, 'finished', '', false, now() - interval '8 hours', now()
FROM campaigns, generate_series(1, :tenths * 10) n WHERE id = 1;
INSERT INTO lanes SELECT id, 'no', 5000, 5000 FROM campaigns WHERE id NOT IN (SELECT campaign_id FROM
  lanes);
INSERT INTO trials (campaign_id, number, target, file_id, module, seed, build_id, options, outcome, message,
  variant_sha256, log, steps, seconds)
SELECT CASE WHEN n % 2 = 0 THEN 1 ELSE 2 + n / 10000 END, 1000 + n, target, file_id, module, n, build_id,
  options,
  CASE WHEN n % 998 = 0 THEN 'crash' ELSE 'ok' END, '', variant_sha256, log, steps, seconds
FROM trials, generate_series(:done * 100000, (:done + :tenths) * 100000 - 1) n WHERE id = 1;
INSERT INTO outcome_counts SELECT campaign_id, target, file_id, outcome, count(*) FROM trials GROUP BY 1, 2,
  3, 4
ON CONFLICT (campaign_id, target, file_id, outcome) DO UPDATE SET count = excluded.count;
UPDATE campaigns SET started_at = now() - (:done + :tenths) * interval '50 minutes', finished_at = now()
  WHERE id = 1;
INSERT INTO time_counts SELECT 1, now() - n * interval '5 seconds', 80
FROM generate_series(:done * 600, (:done + :tenths) * 600) n ON CONFLICT DO NOTHING;
INSERT INTO findings (target, kind, signature, status, reason, shader, transformations,
  bundle, hits, state, tracker_url, is_regression, failing_build_id, words)
SELECT target, kind, 'bug ' || md5(n::text), status, reason, shader,
  transformations, bundle, n, 'new', '', false, failing_build_id, repeat(md5(n::text) || ' ', 30)
FROM findings, generate_series(:done * 500, (:done + :tenths) * 500 - 1) n WHERE id = 1;
INSERT INTO events (finding_id, kind, text, author) SELECT id, 'found', '', '' FROM findings
WHERE id NOT IN (SELECT finding_id FROM events);
INSERT INTO sightings (campaign_id, finding_id, count) SELECT c.id, f.id, 1 FROM campaigns c, findings f
WHERE c.id = 1 OR (c.id + f.id) % 25 = 0 ON CONFLICT DO NOTHING;
ANALYZE
"""
_PAGES: tuple[str, ...] = (
    "/",
    "/campaigns",
    "/campaigns?target=no&q=night",
    "/campaigns/1",
    "/campaigns/1/trials",
    "/campaigns/1/trials?outcome=crash",
    "/corpora",
    "/corpora/1",
)
_PAGES += (
    "/findings",
    "/findings?q=nothing",
    "/findings?campaign=1",
    "/findings?sort=-hits&proven=false&since=2026-01-01",
    "/findings/1",
    "/schedules",
    "/workers",
)
_LISTS = ("/campaigns/1/trials?cursor=90000~no", "/targets", "/tokens", "/overview")


def _timings(service: Cluster) -> dict[str, float]:
    """The 95th percentile, in milliseconds."""
    found = {}
    with httpx.Client(base_url=service.url, headers=service.http.headers, trust_env=False) as client:
        client.post("/sign-in", data={"token": service.token})
        for path in (*_PAGES, "/admin", "/metrics", *(f"/api/v1{path}" for path in _PAGES[1:] + _LISTS)):
            client.get(path)
            seconds = [client.get(path).raise_for_status().elapsed.total_seconds() for _ in range(_REQUESTS)]
            found[path] = 1000 * statistics.quantiles(seconds, n=20)[-1]
    return found


def pages(service: Cluster) -> None:
    columns = []
    for done, tenths in ((0, 1), (1, 9)):
        with service.sessions.begin() as session:
            for statement in _FILL.split(";\n"):
                session.execute(text(statement), {"done": done, "tenths": tenths})
            print(
                *session.execute(
                    text("SELECT (SELECT count(*) FROM trials), (SELECT count(*) FROM findings)")
                ).one()
            )
        columns.append(_timings(service))
    for path in columns[0]:
        print(f"{columns[0][path]:6.0f} {columns[1][path]:6.0f} ms  {path}")


def many_at_once(service: Cluster, count: int) -> None:
    """The pages and the lists in turn, during a campaign."""
    # It is too short to wait for a survey, and is over long after the burst.
    request = {"corpus": 1, "targets": ["yes"], "seed": 1, "fuzzer": {"max_transformations": 10}}
    path = f"/campaigns/{service.post('/campaigns', seconds=290, **request)['id']}"
    eventually(lambda: service.get(path)["trials_done"])
    cookie = service.http.post(f"{service.url}/sign-in", data={"token": service.token}).headers["set-cookie"]
    headers = {"Authorization": f"Bearer {service.token}", "Cookie": cookie.partition(";")[0]}
    paths = [*_PAGES, path, *(f"/api/v1{each}" for each in (*_PAGES[1:], *_LISTS, path))]
    before = service.get(path)["trials_done"]
    answers = burst(service.url, list(itertools.islice(itertools.cycle(paths), count)), headers, 150)
    stored, seconds = service.get(path)["trials_done"] - before, [answer.seconds for answer in answers]
    statuses = Counter(answer.status for answer in answers)
    print(f"{count} requests for {len(paths)} pages and lists, by status: {dict(statuses)}")
    print(f"the median took {statistics.median(seconds):.1f} s, and the last {max(seconds):.1f} s")
    print(f"{stored} trials were stored meanwhile")
    if statuses != {200: count} or not stored:
        raise SystemExit(1)


def memory(service: Cluster, worker: Service, trials: int) -> None:
    request = {
        "corpus": 1,
        "targets": ["yes"],
        "seed": 1,
        "trials": trials,
        "fuzzer": {"max_transformations": 10},
    }
    campaign, start = service.post("/campaigns", **request)["id"], time.monotonic()
    for mark in range(trials // 10, trials + 1, trials // 10):
        while service.get(f"/campaigns/{campaign}")["trials_done"] < mark:
            time.sleep(2)
        print(
            f"{mark} trials, {time.monotonic() - start:.0f} s: {resident_megabytes(worker):.1f} MB",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.scale", description=__doc__)
    parser.add_argument("what", choices=("pages", "burst", "memory"))
    parser.add_argument("--requests", type=int, default=1000, help="for a burst")
    parser.add_argument("--trials", type=int, default=50_000, help="for memory")
    options = parser.parse_args()
    with scratch_folder() as scratch, cluster(scratch / "data") as service:
        (scratch / "config.toml").write_text(_TARGETS)
        service.start_servers()
        service.start_api()
        scheduler = service.start("scheduler")
        words = ("worker", "--config", str(scratch / "config.toml"), "--target", "yes,no")
        worker = service.start(*words)
        service.wait_for_workers("no", 1)
        corpus = service.upload("scale", bundled_files("shared_scan", "histogram"))
        eventually(lambda: service.get(f"/corpora/{corpus}")["state"] == "ready")
        if options.what == "memory":
            memory(service, worker, options.trials)
            return
        fuzzer = {"passes": ["adjust_selection_controls"]}
        service.ended(
            service.post("/campaigns", corpus=corpus, targets=["no"], seed=1, trials=16, fuzzer=fuzzer)["id"]
        )
        if options.what == "burst":
            service.start(*words)
            service.wait_for_workers("yes", 2)
            many_at_once(service, options.requests)
            return
        scheduler.stop()
        worker.stop()
        pages(service)


if __name__ == "__main__":
    main()
