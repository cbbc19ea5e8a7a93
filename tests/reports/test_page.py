"""The HTML report, in Chromium."""

from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from protest.records.reader import open_run
from protest.reports.page import contents, render_report
from tests.reports.runs import COUNTING, MARKUP, cli, counting, hostile, simulated
from tests.support import program


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"))


@pytest.fixture
def report(browser):
    """Opens the report of some runs. It must load nothing else, and cause no error or dialog."""
    page, mishaps = browser.new_page(viewport={"width": 1440, "height": 900}), []
    for event in ("pageerror", "console", "dialog"):
        page.on(event, lambda what: mishaps.append(what))
    page.on("request", lambda request: "report.html" in request.url or mishaps.append(request))

    def open_report(*runs, case=""):
        assert cli("report", *runs, "--html", "report.html").status == 0
        page.goto(f"{Path('report.html').resolve().as_uri()}{case}")
        return page

    yield open_report
    page.close()
    assert mishaps == []


def texts(page, selector):
    found = page.locator(f"{selector} >> visible=true").all_text_contents()
    return [" ".join(text.split()) for text in found]


def test_the_first_screen_says_what_went_wrong_where_and_in_which_byte(report):
    counting(rounds=40, wrong_at=40)
    page = report("run")
    for selector, text in [
        (".reason", "no arc of state Judging accepts this"),
        (".rung.blamed", "Ack seq=296"),
        (".field.suspect", "seq: 296 bytes 1"),
        (".line.failing", "state Judging:"),
        ("#diagram .node.failed", "Judging"),
    ]:
        expect(page.locator(selector)).to_contain_text(text)
        expect(page.locator(selector)).to_be_in_viewport()
    assert texts(page, ".hex.suspect") == ["00", "00", "01", "28"]


def test_fields_and_bytes_highlight_each_other(report):
    counting()
    page = report("run", case="#first")
    page.get_by_role("link", name="counts").click()
    page.get_by_role("option", name="Msg seq=2").click()
    assert texts(page, ".line.current") == ["send Msg(seq=n, data=random_bytes(8))"]
    page.locator(".field", has_text="seq").hover()
    assert texts(page, ".hex.lit") == ["00", "00", "00", "02"]
    page.locator(".hex").first.hover()
    assert texts(page, ".field.lit") == ["kind: 0"]


@pytest.mark.parametrize("with_graphviz", [True, False])
def test_the_diagram_has_the_path_and_the_arcs_never_taken(report, with_graphviz, monkeypatch):
    program("dot") if with_graphviz else monkeypatch.setenv("PATH", "")
    counting(wrong_at=2)
    page = report("run")
    taken, never = (texts(page, f".edge.{mark} text:first-of-type") for mark in ("taken", "never"))
    assert sorted(taken) == ["n = 1", "recv Ack as ack", "when ack.seq == n"]
    assert sorted(never) == ["timeout retry", "when ack.seq == n and n == last"]
    page.get_by_label("Network").select_option("counts")
    assert "line 23" in texts(page, ".node.taken")
    assert "push count(rounds)" not in texts(page, ".edge.taken")


def test_a_branch_is_marked_only_where_the_trace_settles_it(report):
    script = """
        format stenning
        network step(n):
            if n == 0:
                wait 1ms
            if n == 1:
                send Msg(seq=1)
                expect Ack
            if n == 2:
                send Msg(seq=2)
                expect Ack(seq=2)
        test branches():
            push step(1)
        network server():
            expect Msg
            send Ack(seq=1)
    """
    simulated(script)
    page = report("run")
    assert "push step(1)" in texts(page, ".edge.taken")
    page.get_by_label("Network").select_option("step")
    assert {
        mark: sorted(texts(page, f".edge.{mark} text:first-of-type"))
        for mark in ("taken", "never", "unknown")
    } == {
        "taken": ["expect Ack", "otherwise", "when n == 1"],
        "never": ["expect Ack(seq=2)"],
        "unknown": ["otherwise", "otherwise", "wait 1ms", "when n == 0", "when n == 2"],
    }


def test_the_ladder_has_timers_faults_and_pushes(report):
    simulated(COUNTING, deck="ok,drop-ack", include=["counts"])
    page = report("run")
    assert texts(page, ".rung.fault .lane") == ["our fault, drop-ack: incoming Ack seq=2"]
    assert texts(page, ".rung.timer .lane")[-1] == "timer fires: retry"
    assert texts(page, ".rung.timer .time")[-1].startswith("1000.")
    page.get_by_label("push and pop").check()
    assert texts(page, ":is(.rung.push, .rung.pop) .place") == ["counts:23", "│count > Waiting"]


def test_cases_are_grouped_by_section_and_can_be_filtered(report):
    counting()
    assert texts(report("run"), ".section") == ["RFC 9999 §2", "RFC 9999 §10"]
    counting("failed", wrong_at=2)
    page = report("failed")
    assert texts(page, ".section") == ["RFC 9999 §10", "RFC 9999 §2"]
    page.get_by_role("button", name="1 pass").click()
    assert texts(page, ".case > span") == ["first"]
    page.get_by_role("button", name="1 pass").click()
    page.get_by_label("Filter cases").fill("§10")
    assert texts(page, ".case > span") == ["counts"]


def test_by_keyboard_alone(report):
    counting(wrong_at=2)
    page = report("run")
    for key in ("/", "Tab", "ArrowDown"):
        page.keyboard.press(key)
    expect(page.locator("#summary h2")).to_contain_text("passfirst")
    for _ in range(5):
        if not page.locator(".rung:focus").count():
            page.keyboard.press("Tab")
    page.keyboard.press("End")
    expect(page.locator("#packet-title")).to_contain_text("Ack from")
    for key in ("Tab", "Tab", "ArrowDown"):
        page.keyboard.press(key)
    assert texts(page, ".hex.lit") == ["00", "00", "00", "01"]


def test_light_and_dark(report):
    counting()
    page = report("run")

    def is_dark():
        colour = page.evaluate("getComputedStyle(document.body).backgroundColor")
        return int(colour.removeprefix("rgb(").split(",")[0]) < 128

    assert not is_dark()
    page.emulate_media(color_scheme="dark")
    assert is_dark()
    page.get_by_text("Theme").click()
    assert not is_dark()


def test_several_runs_give_a_matrix(report):
    counting("good")
    counting("bad", wrong_at=2)
    simulated(COUNTING, "part", include=["first"])
    page = report("good", "bad", "part")
    assert texts(page, ".test td") == ["pass", "fail", "not run", "pass", "pass", "pass"]
    page.get_by_label("only where the runs differ").check()
    assert texts(page, ".test th") == ["counts MUST"]
    page.get_by_role("link", name="fail").click()
    expect(page.locator(".rung.blamed")).to_be_in_viewport()
    assert page.url.endswith("#2/counts")


def test_markup_and_escapes_stay_text(report):
    hostile("<img src=x>")
    page = report("<img src=x>")
    for selector in (".section", ".case", "#summary", "#ladder", "#fields", "#script", "#diagram"):
        assert MARKUP[:14] in texts(page, selector)[0]
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 2)
    assert Path("report.html").read_text().replace("\n", "").isprintable()


def test_a_long_case_keeps_both_ends_and_says_what_is_left_out(report):
    counting(rounds=3000, wrong_at=3000)
    page = report("run")
    rungs = texts(page, ".packet .lane")
    assert rungs[0].startswith("Msg seq=1 ")
    assert rungs[-1] == "Ack seq=3256"
    expect(page.locator("#left-out")).to_contain_text(f"{6000 - len(rungs):,} messages of 1 long")


def test_where_not_all_fits_the_failures_stay(monkeypatch):
    monkeypatch.setattr(contents, "_BYTES_FOR_VERDICTS", 30_000)
    monkeypatch.setattr(contents, "_BYTES_FOR_TRACES", 20_000)
    many = "each n in range(1, 301)\n        send Msg(seq=n)\n        expect Ack(seq=n)"
    script = COUNTING.replace("send Msg(seq=1)\n        expect Ack(seq=1)", many)
    simulated(script, params={"wrong_at": 300})
    page = render_report([open_run("run")])
    assert len(page) < 110_000
    assert "Ack seq=556" in page
    assert " pass); the ladders of " in page
