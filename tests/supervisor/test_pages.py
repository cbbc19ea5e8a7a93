"""The pages in Chromium, as a new user meets them. PROTEST_SCREENSHOTS=DIR keeps pictures."""

import os
import re

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.supervisor.daemons import echo
from tests.support import mock, peer, program, real_server

MARKUP = "<img src=x onerror=alert(1)>"
OWN_SCRIPT = """format tftp

test missing_file():
    "A read of a file that does not exist is refused."
    send Rrq(filenam="no-such-file")
    expect Error(code=1) within 20s
"""


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=120_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"))


@pytest.fixture
def page(browser, daemon, user):
    context = browser.new_context(base_url=daemon.url, timezone_id="Europe/Paris", locale="en-GB")
    page, faults = context.new_page(), []
    page.on("pageerror", faults.append)
    page.on("dialog", lambda dialog: faults.append(dialog.message) or dialog.dismiss())
    page.on("request", lambda r: r.url.startswith(daemon.url) or faults.append(r.url))
    page.on("console", lambda said: "Security Policy" in said.text and faults.append(said.text))
    page.goto("/catalogue")
    page.get_by_label("Token").fill("wrong")
    press(page, "Sign in")
    expect(page.get_by_role("alert")).to_contain_text("unknown")
    look(page, "sign-in")
    page.get_by_label("Token").fill(user.token)
    press(page, "Sign in")
    expect(page).to_have_title(re.compile("Catalogue"))
    yield page
    context.close()
    assert faults == []


def look(page, name):
    if folder := os.environ.get("PROTEST_SCREENSHOTS"):
        page.screenshot(path=f"{folder}/{name}.png")


def press(page, name):
    page.get_by_role("button", name=name).click()


def visit(page, name):
    page.get_by_role("link", name=name, exact=True).first.click()


def start(page, target, label=""):
    page.get_by_label("Target", exact=True).fill(target)
    page.get_by_label("Label").fill(label)
    press(page, "Start or schedule")


def wait_for_the_result(page):
    expect(page.get_by_role("link", name="Open the report")).to_be_visible()


def test_a_suite_is_started_watched_read_and_compared(page):
    page.get_by_text("tftp.server", exact=True).click()
    expect(page.get_by_text("RFC 1350").first).to_be_attached()
    look(page, "catalogue")
    visit(page, "Run tftp.server")
    with real_server("tftpd-hpa") as target:
        start(page, target, "tftpd-hpa")
        expect(page.locator("#live .pass").first).to_be_visible()
        look(page, "live")
        wait_for_the_result(page)
    worst = page.locator("details.case").first
    expect(worst.locator("pre")).to_be_visible()
    expect(worst).to_contain_text("again: protest run")
    look(page, "result")
    name = worst.locator("b").inner_text()
    visit(page, "Its packets and states")
    expect(page.get_by_role("heading", name=name)).to_be_visible()
    look(page, "report")

    page.go_back()
    visit(page, "Edit and run again")
    page.get_by_label("Only cases matching").fill(f"'{name}'")
    with mock("tftp.reference") as target:
        start(page, target, "reference")
        wait_for_the_result(page)
    visit(page, "Targets")
    look(page, "targets")
    press(page, "Compare the ticked runs")
    for label in ("tftpd-hpa", "reference"):
        expect(page.get_by_role("columnheader").filter(has_text=label)).to_be_visible()
    look(page, "matrix")


def test_a_script_is_pasted_fixed_run_and_scheduled_and_its_regression_is_marked(page, user):
    code = [1]
    with peer(lambda *_: bytes([0, 5, 0, code[0], 0])) as target:
        visit(page, "New run")
        page.get_by_label("Your own script").fill(OWN_SCRIPT)
        expect(page.locator(".mistake")).to_contain_text("my.atn:5:")
        start(page, target)
        expect(page.get_by_role("alert")).to_contain_text("Nothing was started")
        expect(page.locator(".editor b")).to_contain_text("5")
        look(page, "editor")
        page.locator(".mistake").click()
        page.keyboard.press("Control+ArrowRight")
        page.keyboard.type("e")
        expect(page.get_by_text("No mistakes found")).to_be_visible()
        press(page, "Start or schedule")
        wait_for_the_result(page)
        expect(page.get_by_text("1 pass")).to_be_visible()

        code[0] = 2
        visit(page, "Edit and run again")
        press(page, "Start or schedule")
        expect(page.locator("details[open]")).to_contain_text("correct here")
    visit(page, "Edit and run again")
    page.get_by_label("Time of night").fill("03:15")
    press(page, "Start or schedule")
    expect(page.get_by_text("15 3 * * * Europe/Paris")).to_be_visible()
    expect(page.locator("dd time").first).to_contain_text("03:15")
    look(page, "schedule")
    visit(page, target)
    expect(page.get_by_text("1 regression in the newest run")).to_contain_text("missing_file")
    expect(page.locator(".regression")).to_have_text("▼ fail")
    look(page, "history")
    visit(page, "Runs")
    look(page, "runs")
    page.set_viewport_size({"width": 390, "height": 800})
    for path in ("/", "/catalogue", "/new"):
        page.goto(path)
        assert page.evaluate("document.documentElement.scrollWidth") == 390
    look(page, "phone")
    press(page, "Sign out")
    assert page.goto("/").status == 401


def test_a_script_is_stored_and_run_from_the_catalogue(page):
    visit(page, "Store a script or format")
    page.get_by_label("Name").fill("pages/missing.atn")
    page.get_by_label("Text").fill(OWN_SCRIPT.replace("filenam", "filename"))
    press(page, "Store as a new version")
    expect(page.get_by_role("heading", level=1)).to_contain_text("version 1")
    look(page, "spec")
    visit(page, "Run its tests")
    start(page, "127.0.0.2:69")
    expect(page.get_by_role("alert")).to_contain_text("127.0.0.2 is not allowed")
    with mock("tftp.reference") as target:
        start(page, target)
        expect(page.get_by_role("link", name="pages/missing.atn v1")).to_be_visible()
        wait_for_the_result(page)


def test_text_from_scripts_and_packets_stays_text(page, user):
    script = (
        f'# </textarea>{MARKUP}\ntest t():\n    each x in ["{MARKUP}"]\n    send x.encode()\n'
        "    expect any as m\n    fail raw(m).decode()\n"
        "test endless():\n    wait 50s\n"
    )
    with echo() as (target, _):
        name = f"{MARKUP}.atn"
        id = user.submit(tests=[name], files={name: script}, target=target, label=MARKUP)
        page.goto(f"/runs/{id}")
        expect(page.locator("#live")).to_contain_text(MARKUP)
        assert page.locator("img").count() == 0
        press(page, "Cancel")
        wait_for_the_result(page)
        done = user.submit(tests=[f"{name}::t"], files={name: script}, target=target, label=MARKUP)
        user.ended(done)
    paths = f"/ /targets /history?target={target} /new?like={id} /runs/{id} /runs/{id}/report"
    for path in (*paths.split(), f"/matrix?run={id}&run={done}", f"/specs?name={MARKUP}"):
        page.goto(path)
        expect(page.locator("body")).to_contain_text(MARKUP)
        assert page.locator("img[src=x]").count() == 0
