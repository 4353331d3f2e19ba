import zipfile

import pytest
from playwright.sync_api import expect
from sqlalchemy import func, update

from fuzzcore import Settings, fuzz
from harness.readers.inputs import read_shader
from harness.system.config import Tools
from harness.trials.survey import Answer
from store.models import Schedule
from tests.support.browsing import browsing, press
from tests.support.cluster import eventually
from tests.support.planted import FILES, WEIGHTS, small_shader
from tests.support.rows import ready_surveys
from tests.support.surveys import clean_survey

HOSTILE = "<img src=x onerror=alert(1)>\"'"
DROP = """([zone, files]) => {
    const dataTransfer = new DataTransfer();
    for (const [name, text] of Object.entries(files)) dataTransfer.items.add(new File([text], name));
    zone.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
}"""


@pytest.fixture(scope="module")
def page(service):
    with browsing(service) as open_page:
        made = open_page()
        made.goto("/corpora")
        made.keyboard.type("wrong\n")
        expect(made.get_by_role("alert")).to_contain_text("wrong or revoked")
        made.get_by_label("Token").fill(service.token)
        made.keyboard.press("Enter")
        expect(made.get_by_text("There is no corpus yet")).to_be_visible()
        yield made


def fill_campaign(page, trials):
    page.get_by_label("swiftshader").uncheck()
    page.get_by_label("planted").check()
    page.get_by_label("Budget").fill(str(trials))
    page.get_by_label("Counted in").select_option("trials")
    page.get_by_text("How variants are made").click()
    page.get_by_text("Only these passes").click()
    for name in WEIGHTS["passes"]:
        page.get_by_role("checkbox", name=name, exact=True).check()
    page.get_by_label("Most steps").fill("40")
    page.get_by_label("Seed").fill("1")


def test_from_upload_to_the_bundle(service, page):
    service.bugs.write_text("pixel")
    files = {name.replace("small", HOSTILE): data.decode() for name, data in FILES.items()}
    page.evaluate(DROP, [page.locator("[data-drop]").element_handle(), files])
    expect(page.get_by_label("Name")).not_to_be_empty()
    page.get_by_label("Name").fill(HOSTILE)
    page.get_by_role("button", name="Upload").click()
    expect(page.get_by_text("results compared")).to_be_visible()
    expect(page.locator(".gallery img")).to_have_js_property("naturalWidth", 8)
    page.get_by_role("link", name="Start a campaign").click()
    fill_campaign(page, 4)
    page.get_by_role("button", name="Start").click()
    expect(page.get_by_role("heading", level=1)).to_contain_text(f"{HOSTILE} on planted finished")
    expect(page.locator("#trials-done")).to_have_text("4")
    expect(page.locator("[data-plot] canvas")).to_have_count(2)
    page.goto("/")
    page.get_by_role("link", name="Code with a branch gives").click()
    for image in page.locator(".pane img").all():
        expect(image).to_have_js_property("naturalWidth", 8)
    expect(page.locator("[data-verdict]")).to_contain_text(
        "the target is wrong. pixel (3, 2) must be [46, 100,"
    )
    assert service.items("/findings")[0]["verdict"]["fault"] == "driver"
    expect(page.locator("#story")).to_contain_text("but is  [")
    expect(page.locator("#command")).to_contain_text("sh repro.sh")
    width = page.locator(".pane img").last.bounding_box()["width"]
    page.get_by_label("Zoom").fill("4")
    assert page.locator(".pane img").last.bounding_box()["width"] > 3 * width
    expect(page.locator(".diff .added", has_text="OpBranchConditional")).to_be_visible()
    page.get_by_role("button", name="Copy the issue's text").click()
    assert page.evaluate("navigator.clipboard.readText()").startswith("# planted gives a wrong result")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download the bundle").click()
    assert "repro.amber" in zipfile.ZipFile(download.value.path()).namelist()
    page.get_by_label("Tracker link").fill("https://tracker.example/1")
    press(page, "Save")
    page.get_by_label("Note").fill(f"seen before {HOSTILE}")
    press(page, "Add the note")
    expect(page.get_by_role("heading", level=1)).to_contain_text("reported")
    expect(page.get_by_text(f"seen before {HOSTILE}")).to_be_visible()
    for words, rows in (("SEEN weights", 1), ("100%", 0)):
        page.goto("/findings")
        page.get_by_label("Search").fill(words)
        page.keyboard.press("Enter")
        page.wait_for_url("**/findings?q=*")
        expect(page.locator("tbody tr")).to_have_count(rows)


def test_a_schedule_really_fires(service, page):
    service.upload("nightly", FILES)
    ready_surveys(service.sessions, "planted", config=service.bugs.with_name("config.toml"))
    page.goto("/schedules")
    fill_campaign(page, 1)
    page.get_by_label("Cron line").fill("61 * * * *")
    page.get_by_role("button", name="Add").click()
    expect(page.get_by_role("alert")).to_contain_text("Cron line")
    expect(page.get_by_label("planted")).to_be_checked()
    page.get_by_label("Cron line").fill("0 0 1 1 *")
    press(page, "Add")
    with service.sessions.begin() as session:
        session.execute(update(Schedule).values(next_run_at=func.now()))
    fired = eventually(
        lambda: [campaign for campaign in service.items("/campaigns") if campaign["schedule_id"]]
    )
    page.get_by_role("button", name="Delete").click()
    expect(page.get_by_text("There is no schedule yet")).to_be_visible()
    assert service.ended(fired[0]["id"])["trials_done"] == 1


def test_a_campaign_is_steered_by_its_buttons(service, page):
    ready_surveys(service.sessions, "spirv-cross")
    campaign = service.post(
        "/campaigns", corpus=service.upload("long", FILES), targets=["spirv-cross"], seconds=600
    )
    page.goto(f"/campaigns/{campaign['id']}")
    for button, state in (
        ("Pause", "paused"),
        ("Resume", "running"),
        ("Cancel", "cancelled"),
    ):
        page.get_by_role("button", name=button).click()
        expect(page.get_by_role("heading", level=1)).to_contain_text(state)


def test_a_crash_on_an_unchanged_shader_links_to_its_finding(service, page, tmp_path):
    service.bugs.write_text("weights")
    code = read_shader(small_shader(tmp_path), Tools()).code
    weighted = fuzz(code.spirv, 1, Settings(passes=("adjust_branch_weights",)), uniforms=code.uniforms)
    corpus = service.upload("weighted", {"weighted.spv": weighted.spirv})
    id_ = service.ended(service.post("/campaigns", corpus=corpus, targets=["planted"], trials=2)["id"])["id"]
    (finding,) = service.items("/findings", campaign=id_)
    assert [trial["finding_id"] for trial in service.items(f"/campaigns/{id_}/trials")] == [finding["id"]] * 2
    for path, place in (
        (f"/campaigns/{id_}", "#unchanged"),
        (f"/campaigns/{id_}/trials", "tbody tr:last-child"),
        (f"/corpora/{corpus}", ".gallery"),
    ):
        page.goto(path)
        link = page.locator(place).get_by_role("link", name="finding")
        expect(link).to_have_attribute("href", f"/findings/{finding['id']}")
    page.goto(f"/campaigns/{id_}")
    expect(page.locator(".outlook")).to_contain_text("0 compared, 0 only compiled, 2 skipped")
    expect(page.locator("#exercised [data-label=skipped]")).to_have_text("2")


def test_a_builds_survey_lists_what_fails_first_and_goes_with_its_qualifications(service, page):
    def with_a_refusal(target):
        survey = clean_survey(target)
        survey.answers["op.SMin.i32"] = Answer("refused", f"{HOSTILE}\0")
        return survey

    ready_surveys(service.sessions, "lavapipe", make=with_a_refusal)
    page.goto("/workers")
    page.locator("#surveys").get_by_role("link", name="1 refused").click()
    expect(page.locator("tbody tr").first).to_contain_text(f"op.SMin.i32refused{HOSTILE}")
    (listed,) = next(
        target["surveys"] for target in service.items("/targets") if target["name"] == "lavapipe"
    )
    table = service.get(f"/surveys/{listed['id']}")["features"]
    assert (table[0]["status"], table[-1]["status"]) == ("refused", "works")
    expect(page.locator("tbody tr")).to_have_count(len(table))
    page.goto("/workers")
    press(page, "Requalify on lavapipe")
    expect(page.locator("#surveys tr", has_text="lavapipe")).to_contain_text("none yet")


def test_tokens_workers_and_the_api_page(service, page):
    page.goto("/admin")
    page.get_by_label("Name").fill(HOSTILE)
    page.get_by_role("button", name="Make a token").click()
    headers = {"Authorization": f"Bearer {page.locator('#secret').inner_text()}"}
    assert service.http.get("/targets", headers=headers).status_code == 200
    page.get_by_role("button", name="Revoke").click()
    expect(page.get_by_text("revoked", exact=True)).to_be_visible()
    assert service.http.get("/targets", headers=headers).status_code == 401
    page.goto("/workers")
    expect(page.get_by_role("table").first.get_by_text("SwiftShader Device")).to_have_count(2)
    page.goto("/docs")
    expect(page.get_by_text("Upload Corpus")).to_be_visible()
