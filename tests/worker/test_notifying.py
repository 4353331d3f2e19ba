"""What the webhook's receiver gets, and what is said when it does not."""

import json
import re
from datetime import timedelta

import pytest
from sqlalchemy import delete, func, select, update

from store import webhooks
from store.models import Delivery, Work
from tests.support import rows
from tests.support.receivers import BROKEN_SETTINGS, receiver
from worker import notifying

BASE = "https://fuzz.example/team"
HOSTILE = (
    "<!channel> @all <@U1> ` <https://bad.example|a> [b](https://bad.example) bad.example\n~town #c &lt;\\"
)


@pytest.fixture
def chat(sessions):
    with receiver() as found:
        with sessions.begin() as db:
            webhooks.put(db, found.url, None, "chat")
            rows.build(db, "a")
            rows.ready_corpus(db)
        yield found


def deliver(sessions, base=BASE):
    """Gives the latest delivery, if any was due."""
    if notifying.deliver_one(sessions, base):
        with sessions() as db:
            return db.scalar(select(Delivery).order_by(Delivery.id.desc()))
    return None


def last_text(chat):
    return json.loads(chat.received[-1][1])["text"]


def test_a_chat_gets_a_short_message_in_which_only_our_own_text_links(sessions, chat):
    with sessions.begin() as db:
        hits = {rows.finding(db, 1, HOSTILE if n == 9 else "long " * 99): (n, 900) for n in range(1, 10)}
        rows.ended_campaign(db, 1000, hits, name=HOSTILE)
    assert deliver(sessions).state == "delivered"
    text = last_text(chat)
    assert json.loads(chat.received[0][1]).keys() == {"text"}
    assert re.sub("`[^`\n]+`", "CODE", text).splitlines() == [
        f"<{BASE}/campaigns/1|Campaign 1> CODE finished: 1000 trials on CODE. Findings: 9 new.",
        *(f"\u2022 <{BASE}/findings/{n}|Finding {n}> (new, confirmed) CODE" for n in range(9, 4, -1)),
        f"\u2022 and <{BASE}/campaigns/1|4 more>",
        "More time is likely to pay on CODE.",
    ]
    # Slack reads its escapes, and finds addresses, in code too.
    assert not re.search(r"[<>&@]|\w\.\w|://|\]\(|#\w", " ".join(re.findall("`[^`]+`", text)))
    assert "bad.\u200bexample" in text
    assert len(text) < 2000


def test_the_admin_is_told_if_others_cannot_open_the_links(sessions, chat):
    local = ("http://127.0.0.1:8000", "http://localhost", "http://[::1]:1", "http://0.0.0.0", "fuzz:8000", "")
    assert ["SHADEFUZZ_PUBLIC_URL" in webhooks.link_warning(base) for base in local] == [True] * 6
    assert [webhooks.link_warning(base) for base in (BASE, "http://10.0.0.7:8000")] == ["", ""]
    with sessions.begin() as db:
        webhooks.send_test(db)
    deliver(sessions, "")
    assert last_text(chat).startswith("A test from shadefuzz.\nFor the admin: ")


def test_a_summary_waits_for_triage_but_not_for_ever(sessions, chat):
    def cancelled():
        with sessions.begin() as db:
            campaign = rows.ended_campaign(db, 9, {}, state="cancelled")
            db.add(Work(kind="triage", campaign_id=campaign.id, target="swiftshader"))
        assert deliver(sessions) is None
        return campaign

    campaign = cancelled()
    with sessions.begin() as db:
        assert [each.is_waiting for each in webhooks.page(db, 9, None).items] == [True]
        db.execute(delete(Work))
        rows.hit(db, campaign, rows.finding(db, 1), 1, 5)
    assert (deliver(sessions).attempts, "Findings: 1 new" in last_text(chat)) == (1, True)
    cancelled()
    with sessions.begin() as db:
        db.execute(update(Delivery).values(created_at=func.now() - timedelta(hours=13)))
    deliver(sessions)
    assert "1 failure did not get through triage" in last_text(chat)


def test_whatever_goes_wrong_is_one_failed_try_with_its_reason(sessions, chat, monkeypatch):
    def error():
        with sessions.begin() as db:
            webhooks.send_test(db)
        failed = deliver(sessions)
        assert (failed.state, failed.next_attempt_at) == ("failed", None)
        return failed.error

    chat.answers += [(404, b"no_service:\n\0webhook made-up-key"), (500, b"x" * 100_000), None]
    assert error() == "it answered 404: no_service: \ufffdwebhook \u2026"
    assert error() == f"it answered 500: {'x' * 300}"
    monkeypatch.setattr(notifying, "_SECONDS", 0.2)
    assert error() == "it did not answer within 0.2 seconds"
    for name, value, _ in BROKEN_SETTINGS:
        with monkeypatch.context() as patch:
            patch.setenv(name, value)
            assert "proxy or certificate settings cannot be used" in error()
    monkeypatch.setattr("worker.summaries.chat_message", None)
    assert error().startswith("shadefuzz could not send it: TypeError")
