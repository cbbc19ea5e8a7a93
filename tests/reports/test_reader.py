import json
import shutil
from pathlib import Path

import pytest

from protest.library import Library
from protest.library.stored import StoredFinder
from protest.model.events import Datagram
from protest.records.reader import open_run
from protest.runner import Observer, RunOptions, run_tests
from tests.reports.runs import COUNTING, cli, counting, simulated
from tests.support import trace, write

VIEWS = [("show",), ("report", "--html", "r.html"), ("export", "--pcap", "p"), ("diff", "run")]


def edit_header(**changes):
    path = Path("run/trace.jsonl")
    header, rest = path.read_text().split("\n", 1)
    path.write_text(json.dumps(json.loads(header) | changes) + "\n" + rest)


def test_events_come_in_order_across_blocks():
    counting(rounds=1000)
    stored = open_run("run").trace
    assert len(stored.cases["counts"].blocks) > 3
    assert [event.t for event in stored.events()] == [line["t"] for line in trace("run")[1:]]
    packets = trace("run", "send", "recv")
    assert [event.hex for event in stored.events(Datagram)] == [line["hex"] for line in packets]
    assert sum(case.messages for case in stored.cases.values()) == 2002


def test_the_default_is_the_latest_run():
    assert "protest-runs/ holds no run" in cli("show").err
    counting(None, seed=1)
    counting(None, seed=2)
    assert open_run().header.seed == 2


@pytest.mark.parametrize("view", VIEWS)
def test_a_trace_cut_mid_line_opens_with_a_note(view):
    counting()
    path = Path("run/trace.jsonl")
    path.write_bytes(path.read_bytes()[:-20])
    done = cli(*view, "run")
    assert done.status == 0
    assert "note: the trace is cut off mid-line" in done.out


def test_a_trace_may_be_cut_at_any_byte():
    counting(rounds=1)
    path = Path("run/trace.jsonl")
    whole = path.read_bytes()
    Path("run/result.json").unlink()
    for end in range(whole.index(b"\n"), len(whole), 7):
        path.write_bytes(whole[:end])
        lines = (whole[:end] + whole[end : end + 1]).count(b"\n")
        assert len([*open_run("run").trace.events()]) == lines - 1


def test_the_verdicts_of_a_killed_run_come_from_its_trace():
    counting(wrong_at=2)
    record = json.loads(Path("run/result.json").read_text())
    Path("run/result.json").write_text(json.dumps(record | {"complete": False, "tests": []}))
    assert {each.name: each.verdict for each in open_run("run").results} == {
        "counts": "fail",
        "first": "pass",
    }
    shown = cli("show", "run").out
    assert "stopped before its end; 2 verdicts came from the trace alone" in shown
    assert "Ack seq=258" in shown
    assert cli("report", "run").status == 0


def test_a_case_that_was_running_at_the_kill_is_inconclusive():
    counting()
    lines = [line for line in trace("run") if line["event"] != "verdict"]
    Path("run/trace.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    Path("run/result.json").unlink()
    assert [each.verdict for each in open_run("run").results] == ["inconclusive"] * 2


def damage_a_line():
    lines = Path("run/trace.jsonl").read_text().split("\n")
    Path("run/trace.jsonl").write_text("\n".join([*lines[:3], lines[3][:30], *lines[4:]]))


def damage_a_packet():
    path = Path("run/result.json")
    path.write_text(path.read_text().replace('"hex": "', '"hex": "z'))


def link_outside():
    Path("run/sources/my.atn").unlink()
    Path("run/sources/my.atn").symlink_to(Path("my.atn").resolve())


@pytest.mark.parametrize("view", VIEWS)
@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda: shutil.rmtree("run"), "run is not a run folder: it does not exist"),
        (lambda: Path("run/trace.jsonl").unlink(), "not a run folder: it has no trace.jsonl"),
        (lambda: Path("run/trace.jsonl").write_text(""), "has no header (it is empty)"),
        (lambda: Path("run/trace.jsonl").write_bytes(b"\xff\xfe[1]"), "has no header"),
        (lambda: Path("run/result.json").write_text("{"), "result.json cannot be read"),
        (lambda: edit_header(version=2, seed="new"), "a newer version of PROTEST (run format 2"),
        (lambda: Path("run/result.json").write_text('{"version": 9}'), "a newer version"),
        (lambda: edit_header(sources={"my.atn": "../../my.atn"}), "lies outside it"),
        (damage_a_packet, "result.json cannot be read"),
        (link_outside, "lies outside it"),
        (damage_a_line, "trace.jsonl is damaged: line 4 is not an event"),
    ],
)
def test_what_is_no_readable_run_gets_a_clear_error(view, spoil, message):
    counting(wrong_at=2)
    spoil()
    done = cli(*view, "run")
    assert done.status == 2
    assert message in done.err
    assert not [*Path().glob(".protest*"), *Path().glob("r.html"), *Path().glob("p")]


def test_views_do_without_the_sources():
    counting(wrong_at=2)
    shutil.rmtree("run/sources")
    shown = cli("show", "run").out
    assert "Ack kind=1 seq=258" in shown
    assert "note: the scripts cannot be read" in shown
    assert cli("report", "run").status == 0


def test_stored_sources_load_as_they_ran():
    write("lib/steps.atn", "const FIRST = 1")
    write("stenning.yaml", "format: stenning\nextends: stenning\ndefault_port: 4242")
    simulated("    from steps import FIRST" + COUNTING, paths=["lib"])
    shutil.rmtree("lib")
    write("stenning.yaml", "not a format any more")
    stored = open_run("run")
    library = Library(StoredFinder(stored.sources, stored.header.links))
    module = library.module(stored.sources["my.atn"])
    library.check()
    assert module.format.default_port == 4242
    assert module.format.spans(bytes.fromhex("0100000007")) == [("kind", 0, 1), ("seq", 1, 5)]


def test_a_run_is_known_to_be_going_on():
    class Watcher(Observer):
        def began(self, cases, folder):
            self.notes = open_run(folder).notes

    options = RunOptions(tests=["stenning.transmitter"], against="stenning.receiver", simulate=True)
    run_tests(options, watcher := Watcher())
    assert watcher.notes == ["this run is still going on"]
    assert open_run().notes == []
