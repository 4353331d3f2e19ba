"""Campaigns, corpora, schedules and the admin's page in Chromium, with no worker."""

import re
from datetime import timedelta

import pytest
from playwright.sync_api import expect
from sqlalchemy import func, update

from store import corpora, webhooks
from store.models import Campaign, Finding, Lane, Schedule, Work
from tests.support import rows
from tests.support.browsing import heading, numbers, press
from tests.support.planted import FILES

FUZZER = {
    "passes": ["split_blocks"],
    "without": ["add_dead_blocks"],
    "strategy": "looped",
    "capabilities": [],
}
SETTINGS = {"targets": ["lavapipe", "planted"], "seed": 5, "seconds": 90, "generated": 7, "feedback": True}
SETTINGS |= {"baseline": "spirv-opt", "avoid": ["subgroup.*", "type.f64"], "favour": ["op.SMin"]}
SETTINGS |= {"triage_seconds": 12}


def execute(service, *statements):
    with service.sessions.begin() as session:
        for statement in statements:
            session.execute(statement)


def test_clone_opens_the_form_with_every_setting_and_its_revision(filled, user):
    old = filled.post("/campaigns", corpus=1, fuzzer=FUZZER | {"max_new_ids": 9}, **SETTINGS)
    filled.upload("small", FILES)
    page, count = user(), len(filled.items("/campaigns"))
    page.goto(f"/campaigns/{old['id']}")
    expect(page.locator("#settings")).to_contain_text("split_blocks; never add_dead_blocks")
    expect(page.locator("#settings")).to_contain_text("Avoided featuressubgroup.*, type.f64")
    page.get_by_role("link", name="Clone").click()
    expect(page.get_by_label("Seed")).to_have_value("5")
    assert len(filled.items("/campaigns")) == count
    press(page, "Start")
    new = filled.items("/campaigns")[0]
    assert {name for name in old if old[name] != new[name]} == {"id", "created_at"}
    page.goto("/corpora/1")
    page.get_by_role("link", name="Start a campaign").click()
    expect(page.get_by_label("Revision")).to_have_value("1")


def test_a_clones_automatic_name_follows_its_settings_and_it_says_that_it_waits(filled, user):
    old = filled.post("/campaigns", corpus=1, targets=["planted"], seconds=60)
    page = user()
    page.goto(f"/campaigns/{old['id']}")
    page.get_by_role("link", name="Clone").click()
    page.get_by_role("checkbox", name="lavapipe").check()
    page.get_by_label("Most steps").fill("0")
    press(page, "Start")
    expect(page.get_by_role("alert")).to_contain_text("nothing would be fuzzed")
    page.get_by_label("Most steps").fill("5")
    press(page, "Start")
    expect(heading(page)).to_contain_text("small on lavapipe, planted")
    expect(page.locator("[data-waiting]")).to_contain_text(
        "12 hours for a worker to join, and its time starts"
    )
    press(page, "Cancel")
    expect(page.get_by_text("It found nothing before it was cancelled")).to_be_visible()
    expect(page.locator(".notice:visible")).to_have_count(0)


def test_a_campaign_says_what_it_added_and_whether_to_run_it_longer(filled, user):
    with filled.sessions.begin() as session:
        new = rows.finding(session, rows.build(session, "a"), "a new bug")
        new.target, hits = "planted", {new: (1, 400), session.get(Finding, 1): (2, 9)}
        before = rows.ended_campaign(session, 300, {}, name="last night", corpus=1, targets=["planted"])
        campaign = rows.ended_campaign(session, 500, hits, corpus=1, targets=["planted"])
    page = user("viewer")
    page.goto(f"/campaigns/{campaign.id}")
    expect(page.locator(".outlook dd")).to_contain_text(
        [
            "1 new and 1 known, in 500 trials",
            "after 400 of those trials",
            "no finding in 300 trials",
            "likely The later half of its 500 trials gave 1 new finding unlike any before",
        ]
    )
    expect(page.locator("#new")).to_contain_text("a new bug")
    expect(page.locator("#known [data-label=hits]")).to_have_text("2")
    own = filled.get(f"/campaigns/{campaign.id}")["outlook"]["planted"]
    assert (own["last_new"]["finding"], own["previous"]["campaign"]) == (new.id, before.id)
    page.get_by_role("link", name="1 new").click()
    expect(heading(page)).to_contain_text("that are new")
    assert numbers(page) == [new.id]


def test_an_error_has_the_forms_own_words_and_keeps_what_was_typed(user):
    page = user()
    page.goto("/campaigns/new")
    page.get_by_label("Name").fill("mine")
    page.get_by_label("planted").check()
    page.get_by_label("Budget").fill("0")
    press(page, "Start")
    expect(page.get_by_role("alert")).to_contain_text("Budget: it should be a number of minutes")
    expect(page.get_by_label("Name")).to_have_value("mine")
    page.get_by_label("Budget").fill("1")
    page.get_by_text("Features to avoid or favour").click()
    page.get_by_label("Avoid").fill("type.f64 <b>subgroups")
    press(page, "Start")
    expect(page.get_by_role("alert")).to_contain_text("Avoid: unknown feature '<b>subgroups'")
    expect(page.get_by_label("Avoid")).to_have_value("type.f64 <b>subgroups")
    with page.expect_popup() as opened:
        page.get_by_role("link", name="the list of features").click()
    expect(opened.value.get_by_role("row", name="type.f64 64-bit floats")).to_be_visible()
    page.goto("/corpora")
    page.get_by_label("Drop shaders").set_input_files({"name": "a.frag", "mimeType": "", "buffer": b"x"})
    page.get_by_label("Name").fill("bundled")
    press(page, "Upload")
    expect(page.get_by_role("alert")).to_contain_text("Name: 'bundled' stands for the shaders")


def test_a_cancelled_campaign_is_live_until_its_work_ends_and_its_figures_are_true(filled, user):
    times = {"started_at": func.now() - timedelta(minutes=7), "ticked_at": func.now(), "trials": 1090}
    execute(
        filled,
        update(Campaign).filter_by(id=8).values(times),
        update(Lane).filter_by(campaign_id=8).values(trials_done=120),
    )
    filled.post("/campaigns/8/cancel")
    page = user(viewport={"width": 900, "height": 500})
    page.goto("/campaigns/8")
    expect(page.locator("#figures")).to_contain_text("0.29Trials a second")
    assert round(page.locator("#progress").evaluate("bar => bar.position"), 2) == 0.11
    expect(page.locator("[data-pending]")).to_contain_text("for triage")
    assert "triage" not in page.locator("#problems").inner_text()
    page.get_by_role("link", name="Clone").focus()
    page.locator("#settings dt").first.select_text()
    page.evaluate("scrollTo(0, 300)")
    place = "[scrollY, String(getSelection()), document.activeElement.id]"
    before = page.evaluate(place)
    execute(filled, update(Lane).filter_by(campaign_id=8).values(trials_done=121))
    expect(page.locator("#trials-done")).to_have_text("121")
    assert page.evaluate(place) == before
    assert before[:2] == [300, "Corpus"]
    filled.api.stop()
    expect(page.get_by_text("The service does not answer")).to_be_visible()
    execute(filled, update(Work).filter_by(campaign_id=8).values(is_set_aside=True, is_reviewed=True))
    filled.api.start()
    expect(page.get_by_text("could not do its whole job")).to_be_visible()
    expect(page.get_by_text("The service does not answer")).to_be_hidden()
    expect(page.locator("[data-live]")).to_have_count(0)
    expect(page.locator("#problems .notice.warn")).to_contain_text("did not get through triage")
    expect(page.locator(".notice.bad:visible")).to_have_count(0)
    page.goto("/")
    expect(page.get_by_text("The campaign unfinished: some of its work is set aside")).to_be_visible()


def test_a_campaign_is_found_by_a_filter_and_removed_and_a_corpus_says_what_uses_it(filled, user):
    page = user()
    page.goto("/campaigns")
    page.get_by_label("Target").select_option("spirv-opt")
    press(page, "Show")
    expect(page.locator("tbody tr")).to_have_count(1)
    page.get_by_role("link", name="optimiser").click()
    press(page, "Remove")
    assert "Its findings stay" in page.questions[0]
    assert filled.http.get("/campaigns/7").status_code == 404
    page.goto("/corpora/1")
    press(page, "Remove")
    expect(page.get_by_role("alert")).to_contain_text("in use by campaign 1 (finished)")
    with filled.sessions.begin() as session:
        spare = corpora.create(session, "spare", [])
        corpora.add_file(session, spare.id, "a.frag", "refused", "no")
        corpora.finish_import(session, spare.id)
    page.goto("/corpora?q=SPARE")
    expect(page.locator("[data-label=refused]")).to_have_text("1")
    page.get_by_role("link", name="spare").click()
    press(page, "Remove")
    assert filled.items("/corpora", q="spare") == []


def test_a_schedule_is_edited_and_run_and_shows_its_times_in_its_own_zone(filled, user):
    execute(filled, update(Schedule).values(remark="no campaign started"))
    page = user()
    page.goto("/")
    page.locator(".notice", has_text="The schedule nightly").get_by_role("link").click()
    press(page, "Run now")
    page.get_by_role("link", name="a schedule").click()
    page.get_by_role("link", name="Edit").click()
    page.get_by_label("Time zone").fill("Asia/Tokyo")
    page.get_by_label("Cron line").fill("15 3 * * *")
    expect(page.get_by_label("The next times")).to_have_text(
        re.compile(r"03:15 JST, in .*03:15 JST, in 1 d", re.S)
    )
    page.get_by_label("Name").fill("daily")
    page.get_by_text("Features to avoid or favour").click()
    page.get_by_label("Avoid").fill(" 'subgroup.*',type.f64  type.f64, ")
    before = filled.get("/schedules/1")["campaign"]
    press(page, "Save")
    expect(page.get_by_role("link", name=re.compile(r"daily 20\d\d-"))).to_be_visible()
    after = filled.get("/schedules/1")
    assert (after["cron"], after["campaign"]["seconds"]) == ("15 3 * * *", before["seconds"])
    assert filled.post("/schedules/1/run")["avoid"] == ["subgroup.*", "type.f64"]


def test_the_webhook_is_tested_and_a_failed_delivery_stays_in_sight(filled, user):
    """No scheduler runs, so nothing is sent."""
    page = user("admin")
    page.goto("/admin")
    page.get_by_label("Address").fill(filled.url)
    press(page, "Set the webhook")
    press(page, "Send a test")
    expect(page.locator("tbody tr").first).to_contain_text("a test due")
    with filled.sessions.begin() as session:
        webhooks.settle(session, webhooks.enqueue(session, 1).id, "it answered 500")
        for _ in range(12):
            webhooks.settle(session, webhooks.enqueue(session, 2).id, "")
    page.goto("/")
    page.locator(".notice", has_text="it answered 500").get_by_role("link").click()
    press(page, "Send again")
    assert [delivery["campaign_id"] for delivery in filled.items("/webhook/deliveries", state="due")] == [
        1,
        None,
    ]
    page.goto("/admin")
    press(page, "Remove the webhook")
    assert page.questions[0].startswith("Remove the webhook?")


@pytest.mark.parametrize(
    ("path", "button", "fields", "made"),
    [
        ("/campaigns/new", "Start", {"planted": True}, "/campaigns"),
        ("/schedules", "Add", {"planted": True}, "/schedules"),
        (
            "/corpora",
            "Upload",
            {"Drop shaders": {"name": "a.frag", "mimeType": "", "buffer": b"x"}},
            "/corpora",
        ),
        ("/findings/1", "Add the note", {"Note": "once"}, "/findings/1"),
        ("/admin", "Make a token", {"Name": "once"}, "/tokens"),
    ],
)
def test_a_form_that_is_sent_twice_does_its_work_once(filled, user, path, button, fields, made):
    def count():
        found = filled.get(made)
        return len(found.get("items") or found["events"])

    page = user("admin")
    before = count()
    page.goto(path)
    for label, value in fields.items():
        field = page.get_by_label(label)
        {bool: field.set_checked, dict: field.set_input_files, str: field.fill}[type(value)](value)
    twice = """({form}) => Promise.all([1, 2].map(async () =>
        (await fetch(form.action, {method: "POST", body: new FormData(form)})).status))"""
    assert page.get_by_role("button", name=button, exact=True).evaluate(twice) == [200, 200]
    assert count() == before + 1


def test_a_double_click_shows_the_secret_and_a_reload_keeps_it(filled, user):
    def secret():
        with filled.sessions() as session:
            return webhooks.get(session).secret

    page = user("admin")
    page.goto("/admin")
    page.get_by_label("Address").fill(filled.url)
    page.get_by_role("button", name="Set the webhook").evaluate("b => { b.click(); b.click(); }")
    shown = page.locator("#secret").inner_text()
    page.reload()
    assert (shown, page.locator("#secret").count()) == (secret(), 0)


def test_signing_in_returns_to_the_page_with_its_query(filled, open_page):
    page, wanted = open_page(), "/findings?since=2026-01-01T00:00:00%2B01:00&q=a,b+(c)"
    page.goto(wanted)
    page.get_by_label("Token").fill(filled.token)
    press(page, "Sign in")
    assert page.url == filled.url + wanted


def test_no_page_is_wider_than_a_phone(filled, user):
    page = user("admin", viewport={"width": 360, "height": 700})
    paths = "/ /findings /findings/2 /findings/6 /campaigns /campaigns/1 /campaigns/1/trials /campaigns/new"
    paths += (
        " /corpora /corpora/1 /schedules /schedules/1 /schedules/1/edit /workers /admin /admin/deliveries"
    )
    paths += " /features"
    wide = "[document.documentElement, ...document.querySelectorAll('.scroll:has(.rows)')]"
    for path in paths.split():
        assert page.goto(path).status == 200, path
        assert not page.evaluate(f"{wide}.some((part) => part.scrollWidth > part.clientWidth)"), path
