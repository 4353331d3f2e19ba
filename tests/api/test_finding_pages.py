"""Triage in Chromium. Findings 1 to 5 are of the target planted, and 6 to 8 of spirv-opt."""

import csv
import os
import zipfile
from urllib.parse import parse_qs, urlsplit

from playwright.sync_api import expect
from sqlalchemy import func, update

from store import groups
from store.models import Finding
from tests.support.browsing import heading, numbers, press
from tests.support.planted import shadefuzz


def change(service, id_, **values):
    with service.sessions.begin() as session:
        session.execute(update(Finding).filter_by(id=id_).values(**values))


def test_search_finds_a_number_a_signal_and_a_file_name_in_the_output(user):
    page = user("viewer")
    for words, found in (("#7", [7]), ("sigsegv", [6]), ("BRANCHES.c", [1]), ("100%", [])):
        page.goto("/findings?state=")
        page.get_by_label("Search").fill(words)
        press(page, "Show")
        assert numbers(page) == found, words


def test_sorting_and_filters_agree_with_the_rows_after_back(user):
    page = user("viewer")
    page.goto("/findings?target=spirv-opt")
    page.get_by_role("link", name="Hits").click()
    expect(page.locator("[aria-sort=descending]")).to_have_text("Hits")
    assert numbers(page) == [7, 6, 8]
    page.get_by_text("Dates, proof, rows and order").click()
    page.get_by_label("Proven").select_option("yes")
    press(page, "Show")
    assert numbers(page) == [7]
    page.go_back()
    expect(page.get_by_label("Proven")).to_have_value("")
    assert numbers(page) == [7, 6, 8]
    page.goto("/findings?since=2026-12-26T11:15:30&until=2026-12-26T11:15:40")
    assert numbers(page) == [7]


def test_the_selected_are_downloaded_as_one_archive_or_a_table(filled, user):
    change(filled, 8, signature="=1+1")
    page, files = user("viewer"), {}
    page.goto("/findings")
    for number in (6, 8):
        page.get_by_label(f"Select finding {number}").check()
    for name in ("CSV", "bundles"):
        with page.expect_download() as download:
            page.get_by_role("link", name=name).click()
        files[name] = download.value.path()
    rows = csv.DictReader(files["CSV"].read_text().splitlines())
    assert [(row["id"], row["signature"][:4]) for row in rows] == [("8", "'=1+"), ("6", "SIGS")]
    cases = [name for name in zipfile.ZipFile(files["bundles"]).namelist() if name.endswith("/case.json")]
    assert [name[:2] for name in cases] == ["8-", "6-"]


def test_each_user_sees_what_is_new_since_they_looked(filled, user):
    early, late = user("viewer"), user("viewer")
    early.goto("/")
    press(early, "Mark as seen")
    assert numbers(early) == []
    change(filled, 2, appeared_at=func.now(), is_regression=True)
    for _ in range(2):
        early.reload()
        assert numbers(early) == [2]
    expect(early.locator("#finding-2 .badge")).to_have_text(["wrong result", "confirmed", "regression"])
    late.goto("/")
    assert {1, 2, 6} <= set(numbers(late))
    early.get_by_role("link", name="See 1 finding").click()
    expect(heading(early)).to_have_text("Findings")
    assert numbers(early) == [2]


def test_a_note_is_only_a_note_and_a_stale_edit_is_caught(filled, user):
    one, other = user(), user()
    for page in (one, other):
        page.goto("/findings/7")
    other.get_by_label("Tracker link").fill("https://tracker.example/7")
    press(other, "Save")
    one.get_by_label("Note").fill("seen on Tuesday")
    press(one, "Add the note")
    expect(heading(one)).to_contain_text("reported")
    filled.http.patch("/findings/7", json={"state": "confirmed"})
    one.get_by_label("State").select_option("ignored")
    press(one, "Save")
    expect(one.get_by_role("alert")).to_contain_text("changed since you read it: it is now confirmed")
    expect(one.get_by_label("State")).to_have_value("ignored")
    finding = filled.get("/findings/7")
    assert (finding["state"], finding["tracker_url"]) == ("confirmed", "https://tracker.example/7")
    press(one, "Save")
    expect(heading(one)).to_contain_text("ignored")


def test_a_page_has_its_command_and_goes_to_the_wrong_pixel(user):
    page = user("viewer")
    page.goto("/findings/2")
    expect(page.locator("#command")).to_contain_text("cd finding-2\nsh repro.sh")
    row = page.get_by_role("row").filter(has=page.get_by_role("button", name="pixel (3, 2)"))
    expect(row.locator("code")).to_have_text(["46, 100, 90, 255", "46, 0, 90, 255"])
    row.get_by_role("button").click()
    marker, image = (page.locator(f".pane {part}").first.bounding_box() for part in (".marker", "img"))
    assert [round((marker[axis] - image[axis]) / marker["width"]) for axis in "xy"] == [3, 2]


def test_an_admins_tracker_gives_a_link_to_a_new_issue(user):
    admin, page = user("admin"), user("viewer")
    admin.goto("/admin")
    admin.get_by_label("Target").select_option("spirv-opt")
    admin.get_by_label("Kind").select_option("GitLab")
    admin.get_by_label("Project").fill("https://tracker.example/team/opt/-/issues/")
    press(admin, "Set the tracker")
    page.goto("/findings/6")
    link = urlsplit(page.get_by_role("link", name="New issue").get_attribute("href"))
    assert link.path == "/team/opt/-/issues/new"
    fields = parse_qs(link.query)
    assert fields["issue[title]"][0].startswith("spirv-opt crashes: ")
    has_test = "Save this as `test.spvasm`" in fields["issue[description]"][0]
    expect(page.locator("[data-attach]")).to_have_count(0 if has_test else 1)
    page.goto("/findings/1")
    expect(page.get_by_role("link", name="New issue")).to_have_count(0)


def test_many_are_marked_or_merged_at_once(filled, user):
    page = user()
    page.goto("/findings?target=spirv-opt&state=")
    press(page, "Mark selected")
    expect(page.get_by_role("alert")).to_have_text("Selected findings: select one or more.")
    page.get_by_label("Select all").check()
    page.get_by_label("Mark as").select_option("confirmed")
    press(page, "Mark selected")
    assert [finding["state"] for finding in filled.items("/findings", target="spirv-opt")] == [
        "confirmed"
    ] * 3
    page.get_by_label("Select all").check()
    press(page, "Merge selected")
    press(page, "Merge")
    expect(heading(page)).to_contain_text("#6")
    expect(page.locator("dt:text('Duplicates') + dd")).to_have_text("finding 7, finding 8")


def test_a_group_is_one_row_that_acts_on_the_findings_that_it_was_shown_with(filled, user):
    def join(*ids):
        for id_ in ids:
            change(filled, id_, traits=[["planted", "place", "<b>weigh", ""]], state="new", duplicate_of=None)
        with filled.sessions.begin() as session:
            groups.regroup(session)

    join(1, 3, 4)
    page, hits = user(), sum(finding["hits"] for finding in filled.items("/findings", group=4))
    page.goto("/findings?state=new&target=planted")
    row = page.get_by_role("row").filter(has_text="and 2 more: the same place: <b>weigh")
    expect(row.locator("[data-label=hits]")).to_have_text(str(hits))
    row.get_by_role("checkbox").check()
    expect(page.locator("[data-selected]")).to_have_text("3 selected of")
    with page.expect_download() as download:
        page.get_by_role("link", name="CSV").click()
    rows = csv.DictReader(download.value.path().read_text().splitlines())
    assert [(row["id"], row["group"]) for row in rows] == [("4", "1"), ("3", "1"), ("1", "1")]
    join(5)
    page.get_by_label("Mark as").select_option("ignored")
    press(page, "Mark selected")
    states = {finding["id"]: finding["state"] for finding in filled.items("/findings", group=1)}
    assert states == {1: "ignored", 3: "ignored", 4: "ignored", 5: "new"}
    page.goto("/findings?state=&target=planted")
    page.locator("#finding-5").get_by_role("link", name="and 3 more").click()
    expect(heading(page)).to_contain_text("in the group of finding 1")
    assert numbers(page) == [5, 4, 3, 1]
    env = os.environ | {"SHADEFUZZ_URL": filled.url, "SHADEFUZZ_TOKEN": filled.token}
    _, line = shadefuzz("findings", "--group", 3, "--state", "new", env=env).stdout.splitlines()
    assert line.startswith("5 ")
    assert "has to be inlined (and 3 more)" in shadefuzz("findings", env=env).stdout
    page.goto("/findings/3")
    expect(page.locator("#group")).to_contain_text("the same place: <b>weigh")
