"""Chromium on the dashboard."""

import contextlib
import shutil

from playwright.sync_api import expect, sync_playwright


@contextlib.contextmanager
def browsing(service):
    """Gives a function that opens a page for one more user, who is signed in if it is given a token.

    Fails on any error of a script, any breach of the security policy, and any request to another site.
    """
    complaints, own = [], (service.url, "data:", "blob:")

    def open_page(token=None, **options):
        permissions = ["clipboard-read", "clipboard-write"]
        page = browser.new_context(base_url=service.url, permissions=permissions, **options).new_page()
        page.on("pageerror", complaints.append)
        page.on("console", lambda line: "Security Policy" in line.text and complaints.append(line.text))
        page.on("request", lambda request: request.url.startswith(own) or complaints.append(request.url))
        page.set_default_timeout(20_000)
        page.questions = []
        page.on("dialog", lambda dialog: answer(page, dialog))
        if token:
            page.request.post("/sign-in", form={"token": token}, max_redirects=0)
        return page

    def answer(page, dialog):
        (page.questions if dialog.type == "confirm" else complaints).append(dialog.message)
        dialog.accept()

    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update", "--disable-gpu"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet)
        expect.set_options(timeout=60_000)
        yield open_page
        browser.close()
    assert complaints == []


def press(page, name):
    """A button that leads to another page."""
    with page.expect_navigation():
        page.get_by_role("button", name=name, exact=True).click()


def numbers(page):
    """Of the findings that it lists."""
    return [int(text) for text in page.locator("tr[id^=finding] td.muted").all_inner_texts()]


def heading(page):
    return page.get_by_role("heading", level=1)
