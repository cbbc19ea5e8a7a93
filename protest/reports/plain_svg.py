"""A state diagram without Graphviz: states in a column, each above its arcs, linked on the left."""

from collections.abc import Callable, Sequence
from html import escape

from protest.reports.automaton import Automaton, Edge

_LINE, _CHARACTER, _LANE, _BOX = 15, 7.3, 12, 24


def plain_svg(automata: Sequence[Automaton], label: Callable[[Edge], list[str]]) -> str:
    shapes, width, height = "", 0, 0
    for automaton in automata:
        more, own_width, height = _shapes(automaton, label, height)
        shapes, width = shapes + more, max(width, own_width)
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" font-family="monospace" font-size="12" '
        f'xml:space="preserve"><g class="graph">'
        f'<polygon fill="white" points="0,0 {width},0 {width},{height} 0,{height}"/>'
        f"{shapes}</g></svg>"
    )


def _shapes(
    automaton: Automaton, label: Callable[[Edge], list[str]], top: int
) -> tuple[str, int, int]:
    """With how far they reach to the right and down."""
    nodes, edges = automaton.nodes, automaton.edges
    leaving: dict[int, list[int]] = {}
    for index, edge in enumerate(edges):
        leaving.setdefault(edge.source, []).append(index)
    labels = [label(edge) or ["then"] for edge in edges]
    node_ys, edge_ys, y = dict[int, int](), dict[int, int](), top + _BOX
    for node in sorted(range(len(nodes)), key=lambda index: nodes[index].line or float("inf")):
        node_ys[node], y = y, y + _BOX + 4
        for index in leaving.get(node, ()):
            edge_ys[index], y = y, y + _LINE * len(labels[index]) + 6
        y += 14
    lanes = _lanes([(edge_ys[index], node_ys[edge.target]) for index, edge in enumerate(edges)])
    left = _LANE * (max(lanes, default=0) + 3)
    names = [automaton.name, *(node.name for node in nodes[1:])]
    shapes = [_node(index, names[index], left, y) for index, y in node_ys.items()]
    for index, edge in enumerate(edges):
        lane = left - _LANE * (lanes[index] + 2)
        shapes.append(_edge(index, labels[index], left, lane, edge_ys[index], node_ys[edge.target]))
    texts = [*(line for lines in labels for line in lines), *names]
    return "".join(shapes), round(left + 40 + _CHARACTER * max(map(len, texts))), y


def _lanes(links: list[tuple[int, int]]) -> list[int]:
    """For each link a lane that is free over its whole height."""
    lanes, busy_until = [0] * len(links), list[int]()
    for index in sorted(range(len(links)), key=lambda index: min(links[index])):
        top, bottom = sorted(links[index])
        free = (lane for lane, until in enumerate(busy_until) if until < top)
        lane = lanes[index] = next(free, len(busy_until))
        busy_until[lane : lane + 1] = [bottom]
    return lanes


def _node(index: int, name: str, x: int, y: int) -> str:
    return (
        f'<g class="node n{index}"><rect x="{x}" y="{y - _BOX // 2}" height="{_BOX}" rx="12" '
        f'width="{round(20 + _CHARACTER * len(name))}" fill="none" stroke="black"/>'
        f'<text x="{x + 10}" y="{y + 4}">{escape(name)}</text></g>'
    )


def _edge(index: int, lines: list[str], x: int, lane: int, start: int, end: int) -> str:
    texts = (
        f'<text x="{x + 20}" y="{start + 4 + _LINE * number}">{escape(line)}</text>'
        for number, line in enumerate(lines)
    )
    return (
        f'<g class="edge e{index}">'
        f'<path d="M{x + 14} {start}H{lane}V{end}H{x - 7}" fill="none" stroke="black"/>'
        f'<polygon points="{x},{end} {x - 7},{end - 4} {x - 7},{end + 4}"/>{"".join(texts)}</g>'
    )
