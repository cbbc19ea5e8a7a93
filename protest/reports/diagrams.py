"""An automaton as DOT, Mermaid, SVG or the table of the 1979 paper."""

import re
import shutil
import subprocess
import textwrap
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import zip_longest

from protest.model.text import shortened
from protest.reports.automaton import Automaton, Edge
from protest.reports.plain_svg import plain_svg

_LABEL_WIDTH = 34
_ACTIONS_SHOWN = 3
_MOST_EDGES_FOR_GRAPHVIZ = 300
_PATIENCE_SECONDS = 30
_SHAPES = {
    "start": "shape=point, width=0.14",
    "state": "shape=ellipse",
    "end": "shape=ellipse, peripheries=2",
    "wait": "shape=box, style=rounded",
    "push": "shape=box, peripheries=2",
    "branch": "shape=hexagon",
    "part": "shape=box, style=dashed",
    "pop": "shape=ellipse, peripheries=2",
    "verdict": "shape=octagon",
}


def _label(edge: Edge) -> list[str]:
    actions = list(edge.actions)
    if len(actions) > _ACTIONS_SHOWN:
        # What it sends says more about an arc than its bookkeeping does.
        telling = sorted(actions, key=lambda text: not text.startswith(("send", "fail", "check")))
        actions = [*sorted(telling[: _ACTIONS_SHOWN - 1], key=actions.index), "..."]
    test = textwrap.wrap(
        shortened(edge.test, 3 * _LABEL_WIDTH), _LABEL_WIDTH, subsequent_indent=" "
    )
    return [*test, *(shortened(f"  {each}" if test else each, _LABEL_WIDTH) for each in actions)]


def _crowded_loops(automaton: Automaton) -> set[int]:
    """Graphviz and Mermaid draw the loops of one state over each other, so each goes by a stop."""
    loops = {i: edge.source for i, edge in enumerate(automaton.edges) if edge.source == edge.target}
    counts = Counter(loops.values())
    return {index for index, state in loops.items() if counts[state] > 1}


def drawn_as(format: str, automata: Sequence[Automaton]) -> str:
    """All in one `table`, `dot`, `mermaid` or `svg`."""
    if format == "table":
        return "\n\n".join(f"{each.name}\n{_as_table(each)}" for each in automata)
    if format == "svg":
        return as_svgs([automata], _PATIENCE_SECONDS)[0]
    return _as_dot(automata) if format == "dot" else _as_mermaid(automata)


def _as_dot(automata: Sequence[Automaton]) -> str:
    lines = [
        f"digraph {_quoted(automata[0].name)} {{",
        "graph [fontname=Courier, nodesep=0.3, ranksep=0.25, labeljust=l, color=gray];",
        "node [fontname=Courier, fontsize=12, height=0.3, width=0.5, margin=0.06];",
        "edge [fontname=Courier, fontsize=11, arrowsize=0.7];",
    ]
    for number, automaton in enumerate(automata):
        body = [*_dot_statements(automaton, f"n{number}_")]
        frame = [f"subgraph cluster_{number} {{", f"label={_quoted(automaton.name)};"]
        lines += [*frame, *body, "}"] if len(automata) > 1 else body
    return "\n  ".join(lines) + "\n}"


def _dot_statements(automaton: Automaton, prefix: str) -> Iterator[str]:
    """Nodes have the classes n0, n1, ... and edges e0, e1, ..., by which a page can mark them."""
    for index, node in enumerate(automaton.nodes):
        yield f"{prefix}{index} [label={_quoted(node.name)}, {_SHAPES[node.kind]}, class=n{index}];"
    crowded = _crowded_loops(automaton)
    for index, edge in enumerate(automaton.edges):
        source, target = f"{prefix}{edge.source}", f"{prefix}{edge.target}"
        label = _quoted("".join(f" {line} \n" for line in _label(edge)))
        if index in crowded:
            stop = f"{prefix}loop{index}"
            yield f"{stop} [label={label}, shape=plain, fontsize=11, class=e{index}];"
            yield f"{source} -> {stop} [arrowhead=none, class=e{index}];"
            yield f"{stop} -> {source} [class=e{index}];"
        else:
            yield f"{source} -> {target} [label={label}, class=e{index}];"


def _quoted(text: str) -> str:
    """Graphviz reads entities even in a plain label. Its `\\l` ends a line that is flush left."""
    escapes = {"\\": "\\\\", '"': '\\"', "&": "&amp;", "\n": "\\l"}
    return f'"{text.translate(str.maketrans(escapes))}"'


def _as_mermaid(automata: Sequence[Automaton]) -> str:
    lines = ["stateDiagram-v2"]
    for number, automaton in enumerate(automata):
        body = [*_mermaid_statements(automaton, f"n{number}_")]
        frame = f'state "{_as_entities(automaton.name)}" as network{number} {{'
        lines += [frame, *(f"  {line}" for line in body), "}"] if len(automata) > 1 else body
    return "\n  ".join(lines)


def _mermaid_statements(automaton: Automaton, prefix: str) -> Iterator[str]:
    names = ["[*]", *(f"{prefix}{index}" for index in range(1, len(automaton.nodes)))]
    for name, node in zip(names[1:], automaton.nodes[1:], strict=True):
        yield f'state "{_as_entities(node.name)}" as {name}'
    crowded = _crowded_loops(automaton)
    for index, edge in enumerate(automaton.edges):
        label, target = "<br>".join(map(_as_entities, _label(edge))), names[edge.target]
        if index in crowded:
            target = f"{prefix}loop{index}"
            yield f"state {target} <<choice>>"
            yield f"{target} --> {names[edge.target]}"
        yield f"{names[edge.source]} --> {target}{label and f': {label}'}"


def _as_entities(text: str) -> str:
    return re.sub(r"[^\w .,=()+-]", lambda match: f"#{ord(match[0])};", text.strip())


def _as_table(automaton: Automaton) -> str:
    rows, previous = [("STATE", "TEST", "NEXT", "ACTION")], None
    for edge in automaton.edges:
        state = "" if edge.source == previous else automaton.nodes[edge.source].name
        cells = [state], [edge.test], [automaton.nodes[edge.target].name], edge.actions
        rows += zip_longest(*cells, fillvalue="")
        previous = edge.source
    widths = [max(len(row[column]) for row in rows) for column in range(3)]
    return "\n".join("  ".join([*map(str.ljust, row, widths), row[3]]).rstrip() for row in rows)


def has_graphviz() -> bool:
    return shutil.which("dot") is not None


def as_svgs(drawings: Sequence[Sequence[Automaton]], seconds: float) -> list[str]:
    """Laid out by Graphviz; plainly where that is missing, fails or needs more than `seconds`."""
    small = {
        index: _as_dot(automata)
        for index, automata in enumerate(drawings)
        if all(len(each.edges) <= _MOST_EDGES_FOR_GRAPHVIZ for each in automata)
    }
    drawn = dict(zip(small, _run_graphviz("\n".join(small.values()), seconds), strict=False))
    return [drawn.get(index) or plain_svg(each, _label) for index, each in enumerate(drawings)]


def _run_graphviz(text: str, seconds: float) -> list[str]:
    """The drawings of the graphs that it got through."""
    graphs = text.encode()
    try:
        done = subprocess.run(["dot", "-Tsvg"], input=graphs, capture_output=True, timeout=seconds)
        output = b"" if done.returncode else done.stdout
    except subprocess.TimeoutExpired as expired:
        output = expired.stdout or b""
    except OSError:
        return []
    drawings = re.findall(r"<svg.*?</svg>", output.decode(errors="replace"), re.DOTALL)
    # The titles are our node numbers, which a browser would show as tooltips.
    return [re.sub(r"<!--.*?-->\n|<title>.*?</title>\n", "", each) for each in drawings]
