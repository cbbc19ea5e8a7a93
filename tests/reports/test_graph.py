import re
from pathlib import Path
from xml.etree import ElementTree

import pytest

from protest.library import Library
from protest.library.finder import BUNDLED_SCRIPTS
from protest.reports.automaton import automaton_of
from tests.reports.runs import COUNTING, MARKUP, cli, hostile
from tests.support import program, write


def table(script, name):
    lines = cli("graph", f"{write('my.atn', script)}::{name}", "--alone").out.splitlines()[1:]
    starts = [match.start() for match in re.finditer(r"\w+", lines[0])]
    columns = [*zip(starts, [*starts[1:], None], strict=True)]
    return ["|".join(line[start:end].strip() for start, end in columns) for line in lines]


def texts_in(path):
    nodes = ElementTree.parse(path).iter("{http://www.w3.org/2000/svg}text")
    return [node.text.replace("\xa0", " ").strip() for node in nodes]


def test_the_table_of_the_paper():
    assert table(COUNTING, "count") == [
        "STATE|TEST|NEXT|ACTION",
        "start||Waiting|n = 1",
        "|||send Msg(seq=n, data=random_bytes(8))",
        "|||start retry after 1s",
        "Waiting|recv Ack as ack|Judging|",
        '|timeout retry|fail|fail "no answer"',
        "Judging|when ack.seq == n and n == last|pop|",
        "|when ack.seq == n|Waiting|n += 1",
        "|||send Msg(seq=n, data=random_bytes(8))",
        "|||start retry after 1s",
    ]


def test_straight_lines_get_a_state_where_they_wait_or_branch():
    script = """
        format stenning
        test line():
            for n in [1, 2]:
                send Msg(seq=n)
                expect Ack as ack within 1s
                if ack.seq == 0: break
            if n: n = 0
            else: n = 1
            anywhere:
                recv Msg -> stay
            finally:
                send Msg()
    """
    assert table(script, "line")[1:] == [
        "start||line 3|",
        "line 3|for n in [1, 2]|line 5|send Msg(seq=n)",
        "|done|pop|if n: n = 0; else: n = 1",
        "line 5|expect Ack as ack within 1s|line 6|",
        "line 6|otherwise|line 3|",
        "|when ack.seq == 0|pop|if n: n = 0; else: n = 1",
        "anywhere|recv Msg|anywhere|",
        "finally||pop|send Msg()",
    ]


@pytest.mark.parametrize("with_graphviz", [True, False])
def test_svg_shows_the_pushed_networks_too_and_keeps_text_as_text(with_graphviz, monkeypatch):
    program("dot") if with_graphviz else monkeypatch.setenv("PATH", "")
    done = cli("graph", write("my.atn", COUNTING) + "::counts", "--out", "counts.svg")
    assert ("install Graphviz" in done.out) != with_graphviz
    assert ('class="cluster"' in Path("counts.svg").read_text()) == with_graphviz
    assert {"count", "Waiting", "Judging", "recv Ack as ack"} <= set(texts_in("counts.svg"))
    hostile()
    cli("graph", "my.atn::greet", "--out", "greet.svg")
    shown = " ".join(texts_in("greet.svg"))
    assert '"<b>&lt;\\""' in shown
    assert MARKUP[:20] in shown


def test_dot_and_mermaid():
    name = write("my.atn", COUNTING) + "::count"
    assert 'n0_1 -> n0_2 [label=" recv Ack as ack \\l"' in cli("graph", name, "--format", "dot").out
    mermaid = cli("graph", name, "--format", "mermaid").out.splitlines()
    assert mermaid[:2] == ["stateDiagram-v2", '  state "Waiting" as n0_1']
    assert "  n0_1 --> n0_3: timeout retry<br>fail #34;no answer#34;" in mermaid
    assert "no known suffix" in cli("graph", name, "--out", "count.png").err


def test_no_loop_of_a_state_hides_another():
    script = "network n():\n  state S:\n    after 1s -> S\n    after 2s -> S\n"
    for format in ("dot", "mermaid"):
        drawn = cli("graph", write("n.atn", script), "--format", format).out
        assert len(re.findall(r"n0_loop\d --?> n0_1", drawn)) == 2


def test_every_bundled_network_has_a_way_out_of_each_state():
    library = Library()
    modules = [library.module_at(path) for path in BUNDLED_SCRIPTS.rglob("*.atn")]
    automata = [automaton_of(network) for module in modules for network in module.own_networks]
    assert len(automata) > 100
    for automaton in automata:
        left = {edge.source for edge in automaton.edges}
        stuck = {node.kind for index, node in enumerate(automaton.nodes) if index not in left}
        assert stuck <= {"pop", "verdict", "end"}, automaton.name
