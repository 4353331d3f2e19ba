"""Nobody's work is undone, in Chromium. Finding 1 is reported, 4 is its duplicate, and 5 is ignored."""

import re

from playwright.sync_api import expect
from sqlalchemy import delete, func, update

from store import fleet, overview
from store.models import Schedule, SignIn
from tests.support import rows
from tests.support.browsing import heading, numbers, press


def standing(service):
    return {f["id"]: (f["state"], f["tracker_url"], f["duplicate_of"]) for f in service.items("/findings")}


def test_a_merge_asks_which_finding_stays_and_is_undone(filled, user):
    page = user()
    page.goto("/findings?state=&grouped=false")
    for number in (1, 5, 6):
        page.get_by_label(f"Select finding {number}").check()
    press(page, "Merge selected")
    expect(page.get_by_label("Keep finding 1")).to_be_checked()
    expect(page.get_by_label("Keep finding 5")).to_be_disabled()
    page.get_by_label("Keep finding 6").check()
    filled.http.patch("/findings/6", json={"state": "confirmed"})
    before = standing(filled)
    press(page, "Merge")
    expect(page.get_by_role("alert")).to_contain_text("finding 6 is now confirmed")
    press(page, "Merge")
    assert standing(filled)[6] == before[1]
    assert filled.get("/findings/6")["duplicates"] == [1, 4, 5]
    page.get_by_role("link", name="finding 1", exact=True).click()
    page.get_by_label("Note").fill("not the same after all")
    press(page, "Undo the merge")
    assert "not the same after all" in [event["text"] for event in filled.get("/findings/1")["events"]]
    filled.post("/findings/5/unmerge")
    assert standing(filled) == before


def test_marking_many_catches_a_colleagues_change(filled, user):
    page = user()
    page.goto("/findings?ids=7&ids=8")
    read = {f["id"]: f["version"] for f in filled.items("/findings", ids=[7, 8])}
    filled.http.patch("/findings/8", json={"tracker_url": "https://tracker.example/8"})
    before = standing(filled)
    page.get_by_label("Select all").check()
    page.get_by_label("Mark as").select_option("ignored")
    press(page, "Mark selected")
    expect(page.get_by_role("alert")).to_contain_text("finding 8 is now reported, with the link")
    by_rest = filled.http.patch("/findings", json={"ids": [7, 8], "state": "ignored", "versions": read})
    assert (by_rest.status_code, standing(filled)) == (409, before)
    press(page, "Mark selected")
    assert [standing(filled)[number][0] for number in (7, 8)] == ["ignored"] * 2


def test_what_was_typed_survives_either_button_an_outage_and_an_ended_sign_in(filled, user):
    def notes():
        return [event["text"] for event in filled.get("/findings/2")["events"] if event["kind"] == "note"]

    page, earlier = user(), notes()
    page.goto("/findings/2")
    page.get_by_label("State").select_option("reported")
    page.get_by_label("Note").fill("first")
    press(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("needs a link")
    page.get_by_label("Tracker link").fill("https://tracker.example/2")
    press(page, "Add the note")
    expect(page.get_by_role("status").filter(has_text="not saved yet")).to_be_visible()
    assert (notes(), standing(filled)[2][0]) == ([*earlier, "first"], "confirmed")
    page.get_by_label("Note").fill("second")
    page.context.set_offline(True)
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("alert")).to_contain_text("nothing was sent")
    page.context.set_offline(False)
    with filled.sessions.begin() as session:
        session.execute(delete(SignIn))
    page.get_by_role("button", name="Save").click()
    page.get_by_label("Token").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("wrong or revoked")
    page.get_by_label("Token").fill(filled.token)
    press(page, "Sign in")
    expect(heading(page)).to_contain_text("reported")
    assert (notes(), standing(filled)[2][1]) == ([*earlier, "first", "second"], "https://tracker.example/2")


def test_a_schedule_catches_a_colleagues_change_and_asks_before_a_second_run(filled, user):
    page, read = user(), filled.get("/schedules/1")["version"]
    page.goto("/schedules/1/edit")
    filled.http.patch("/schedules/1", json={"cron": "7 7 * * *"})
    page.get_by_label("Name").fill("mine")
    press(page, "Save")
    expect(page.locator("#now")).to_contain_text("7 7 * * *")
    expect(page.get_by_label("Name")).to_have_value("mine")
    assert filled.http.patch("/schedules/1", json={"name": "late", "version": read}).status_code == 409
    assert filled.get("/schedules/1")["name"] == "nightly"
    press(page, "Save")
    press(page, "Run now")
    page.goto("/schedules/1")
    press(page, "Run now")
    expect(page.get_by_role("alert")).to_contain_text("is still going")
    assert len(filled.items("/campaigns", schedule=1)) == 1
    press(page, "Start a second run")
    assert [run["name"][:4] for run in filled.items("/campaigns", schedule=1)] == ["mine"] * 2


def test_a_warning_is_dismissed_for_one_user_until_it_is_another(filled, user):
    def remark(text):
        with filled.sessions.begin() as session:
            session.execute(update(Schedule).values(remark=text, enabled=True, next_run_at=func.now()))

    remark("no campaign started on Monday")
    page, texts = user("viewer"), ("no campaign started", "No live worker has the target swiftshader")
    with filled.sessions.begin() as session:
        build = rows.build(session, "a")
    page.goto("/")
    for text in texts:
        with page.expect_navigation():
            page.locator(".notice", has_text=text).get_by_role("button", name="Dismiss").click()
        expect(page.get_by_text(text)).to_have_count(0)
        assert text in str(filled.get("/overview")["troubles"])
    remark("no campaign started on Tuesday")
    with filled.sessions.begin() as session:
        rows.live_worker(session, "one", build)
        overview.forget_mended(session)
        fleet.leave(session, "one")
    page.reload()
    for text in texts:
        expect(page.get_by_text(text)).to_have_count(1)


def test_tokens_of_one_name_are_told_apart_and_the_webhook_can_be_a_chat(filled, user):
    used, idle = (filled.post("/tokens", name="ci", role="viewer") for _ in range(2))
    filled.http.get("/targets", headers={"Authorization": f"Bearer {used['token']}"})
    page = user("admin")
    page.goto("/admin")
    for token, last_use in ((used, "ago|just now"), (idle, "\u2013")):
        row = page.get_by_role("row").filter(has_text=f"sf_\u2026{token['token'][-4:]}")
        expect(row).to_contain_text(re.compile(rf"^\s*{token['id']}\s+ci .* by admin", re.S))
        expect(row.locator("[data-label='last used']")).to_have_text(re.compile(last_use))
    warning = filled.http.put("/webhook", json={"url": f"{filled.url}/theirs"}).json()["warning"]
    page.get_by_label("Address").fill(f"{filled.url}/mine")
    page.get_by_label("Format").select_option("chat")
    press(page, "Set the webhook")
    expect(page.get_by_role("alert")).to_contain_text(f"it now posts json to {filled.url}/theirs")
    press(page, "Set the webhook")
    assert filled.get("/webhook") == {"url": f"{filled.url}/mine", "format": "chat", "warning": warning}
    for path in ("/admin", "/"):
        page.goto(path)
        expect(page.get_by_text("Set SHADEFUZZ_PUBLIC_URL")).to_be_visible()


def test_a_number_finds_that_finding_and_a_wrong_date_finds_none(filled, user):
    filled.post("/findings/6/notes", text="as in 5")
    page = user("viewer")
    page.goto("/findings")
    page.get_by_label("Search").fill("5")
    press(page, "Show")
    assert numbers(page) == [5]
    page.get_by_role("link", name="put it in quotes").click()
    expect(page.locator("#finding-6")).to_be_visible()
    page.get_by_text("Dates, proof, rows and order").click()
    page.get_by_label("New or back since").fill("2026")
    press(page, "Show")
    expect(page.get_by_role("alert")).to_contain_text("New or back since: '2026' is not a date such as")
    expect(page.get_by_label("New or back since")).to_have_value("2026")
    assert (numbers(page), page.get_by_label("Search").input_value()) == ([], '"5"')
    for name in ("since", "until", "fixed_since"):
        for text in ("2026", "12.5", "31/12/2026", "2026-02-30", "0001-01-01T00:00+01:00"):
            assert filled.http.get("/findings.csv", params={name: text}).status_code == 422, (name, text)
