"""Parameter values that the user gave, read to suit the parameter that takes them."""

import ast
from collections.abc import Container, Iterable, Mapping
from pathlib import Path
from typing import Any

import yaml

from protest.expressions import (
    EVALUATION_FAULTS,
    Budget,
    Translator,
    nodes,
    parse_expression,
    runtime_namespace,
    show,
)
from protest.expressions.display import kind_of
from protest.language import Network
from protest.model.errors import Position, Problem, SourceError, UsageError, Violation, did_you_mean
from protest.model.pasted import find_pasted, refuse_pasted, refuse_pasted_near
from protest.model.sources import Source

_TRUTH = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_NOT_A_VALUE = object()


class Typed(str):
    """A value as it was typed, on the command line or in a file: its type is still open."""

    __slots__ = ()


class Settings:
    def __init__(self, given: Mapping[str, Any] | None = None) -> None:
        self.given = dict(given or {})
        self.offered: set[str] = set()
        self.of_formats: set[str] = set()

    def value(self, name: str, default: Any) -> Any:
        """What the user gave for a parameter, or else its default."""
        self.offered.add(name)
        if name not in self.given:
            return default
        given = self.given[name]
        return _read(name, str(given), default) if type(given) is Typed else given

    def taken_by(self, networks: Iterable[Network]) -> dict[str, str]:
        """The given values that these networks, their scripts or the formats take."""
        takers: list[Container[str]] = [self.of_formats]
        for network in networks:
            takers += network.parameters, network.module.all_parameters
        given = self.given.items()
        return {name: str(text) for name, text in given if any(name in each for each in takers)}

    def require_all_taken(self) -> None:
        for name in sorted(self.given.keys() - self.offered):
            known = f"; they take {', '.join(sorted(self.offered)) or 'none'}"
            hint = did_you_mean(name, self.offered) or known
            raise UsageError(f"-p {name}: none of these networks has such a parameter{hint}")


def _read(name: str, text: str, default: Any) -> Any:
    if pasted := find_pasted(text):
        meant = "if it is meant, put the value in straight quotes that the shell leaves"
        raise UsageError(f"-p {name}: at character {pasted[0] + 1}, {pasted[1]}; {meant}")
    value = _literal(text)
    if isinstance(default, str | bytes):
        if not isinstance(value, str | bytes) or text[-1:] not in ("'", '"'):
            value = text
        if isinstance(default, bytes) and isinstance(value, str):
            return value.encode(errors="surrogateescape")
        return value
    if isinstance(value, str) and isinstance(default, int | float) and len(value) < len(text):
        return _read(name, value, default)  # JSON can spell 200ms only in quotes
    if text.lower() in _TRUTH and (isinstance(default, bool) or text.lower() in ("true", "false")):
        return _TRUTH[text.lower()]
    if isinstance(default, list | tuple) and not isinstance(value, list | tuple | range):
        items = text.strip().removeprefix("[").removesuffix("]").split(",")
        return [_read(name, item.strip(), default[0] if default else None) for item in items]
    if value is _NOT_A_VALUE:
        value = int(text) if text.isascii() and text.isdigit() and len(text) < 100 else text
    if isinstance(default, int | float) and not isinstance(value, int | float | None):
        wanted = f"{kind_of(default)}, such as {show(default)}"
        raise UsageError(f"-p {name}: {show(text)} is not {wanted}")
    return list(value) if isinstance(value, tuple) else value


def _literal(text: str) -> Any:
    problems: list[Problem] = []
    try:
        expression = parse_expression(text, Source("-p", text), 0)
        # 2024-01-01 and 1/2 are words, not sums.
        if isinstance(expression.tree, ast.BinOp | ast.Compare | ast.BoolOp):
            return _NOT_A_VALUE
        value, namespace = Translator(problems).translate(expression), runtime_namespace(Budget())
        nodes.execute([nodes.assign("value", value)], "-p", namespace)
    except (SourceError, Violation, *EVALUATION_FAULTS):
        return _NOT_A_VALUE
    return _NOT_A_VALUE if problems else namespace["value"]


def read_parameter_file(path: Path) -> dict[str, str]:
    """A YAML or JSON mapping, whose values mean what they would after `-p NAME=`."""
    source = Source.read(path)

    def mistake(mark: Any, message: str) -> SourceError:
        line = min(mark.line, len(source.lines) - 1)
        position = Position(source.name, line + 1, mark.column + 1, source.lines[line])
        return SourceError(Problem(position, message))

    try:
        for event in yaml.parse(source.text):
            if isinstance(event, yaml.AliasEvent):
                raise UsageError(f"--params: {source.name} uses a YAML alias; write the value out")
            if isinstance(event, yaml.ScalarEvent) and not event.style:
                marks: Any = event.start_mark, event.end_mark
                refuse_pasted(source, marks[0].index, marks[1].index)
        root = yaml.compose(source.text, yaml.BaseLoader)
    except yaml.MarkedYAMLError as error:
        refuse_pasted_near(source, error.problem_mark.index if error.problem_mark else 0)
        raise mistake(error.problem_mark, str(error.problem)) from None
    except (yaml.YAMLError, RecursionError) as error:
        raise UsageError(f"--params: {source.name} is not YAML: {error}") from None
    if root is not None and not isinstance(root, yaml.MappingNode):
        raise mistake(root.start_mark, "expected lines of the form NAME: VALUE")
    values: dict[str, str] = {}
    for key, node in root.value if root else ():
        if not isinstance(key, yaml.ScalarNode) or key.value in values:
            raise mistake(key.start_mark, "expected a name that is not given above")
        plain = isinstance(node, yaml.ScalarNode) and not node.style
        values[key.value] = node.value if plain else _spelled(node)
    return values


def _spelled(node: yaml.Node) -> str:
    """A YAML value as an expression."""
    if isinstance(node, yaml.SequenceNode):
        return f"[{', '.join(map(_spelled, node.value))}]"
    if isinstance(node, yaml.MappingNode):
        return f"{{{', '.join(f'{_spelled(key)}: {_spelled(item)}' for key, item in node.value)}}}"
    return repr(node.value if getattr(node, "style", None) else _read("", node.value, None))
