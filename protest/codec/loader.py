"""A format's text to a checked `Schema`, with all its mistakes reported at once."""

import sys
from collections.abc import Callable, Mapping
from copy import copy
from pathlib import PurePath
from typing import Any

from protest.codec import literals
from protest.codec.analysis import analyse
from protest.codec.declarations import Declarations, Keys, keys_of, read_endian, read_enum
from protest.codec.document import Node, read_document, unknown_keys
from protest.codec.fields import FieldReader
from protest.codec.keys import BUILT_IN_TYPES, ENDIANS, FIELD_KEYS, FORMAT_KEYS
from protest.codec.shapes import Field, Layout, Schema
from protest.model.errors import Problem, SourceError, UsageError, did_you_mean
from protest.model.limits import FORMAT_FIELDS, NESTING
from protest.model.sources import Source

Finder = Callable[[str], Source | None]
_RESERVED = ("any", "malformed")
_WAYS_TO_FILL = ("const", "default", "computed")


def declared_params(source: Source, find: Finder) -> dict[str, Any]:
    """The parameters of a format, with their defaults; None where there is none."""
    if "params" not in source.text and "extends" not in source.text:
        return {}
    return {name: default for name, (default, _) in _params(_lineage(source, find, [])).items()}


class _Record:
    """A message or type as written, and then with what it extends folded in."""

    def __init__(self, node: Node, is_message: bool, replaced: "_Record | None") -> None:
        self.node = node
        self.is_message = is_message
        self.replaced = replaced
        self.endian: str | None = None
        self.names: dict[str, Node] = {}
        self.specs: dict[str, Keys] = {}
        self.resolved = False


class Loader:
    def __init__(self, source: Source, params: Mapping[str, Any], find: Finder) -> None:
        self.problems: list[Problem] = []
        self.declared = Declarations(self.problems)
        self.source = source
        self.documents = _lineage(source, find, self.problems)
        self.given = params
        self.records: dict[str, _Record] = {}
        self.readers: list[FieldReader] = []

    def schema(self) -> Schema:
        """The format, short of its constants and defaults, which need its classes."""
        declared, own = self.declared, self.documents[-1]
        settings = {key: node for document in self.documents for key, node in document.items()}
        name, port, endian = PurePath(self.source.name).stem, None, "big"
        with declared.collecting():
            name = own["format"].scalar("a name") if "format" in own else name
            if "default_port" in settings:
                port = literals.integer(settings["default_port"], "a port", range(1, 1 << 16))
            if "endian" in settings:
                endian = read_endian(settings["endian"])
        self._bind_params(name)
        for document in self.documents:
            self._declare(document)
        if not any(record.is_message for record in self.records.values()):
            self.problems.append(
                self.source.problem(0, "a format needs at least one of 'messages'")
            )
        self._read_fields()
        analyse(self.readers, self.problems)
        loops = any(reader.formulas.loops for reader in self.readers)
        return Schema(name, port, endian, declared.enums, declared.layouts, declared.params, loops)

    def read_literals(self, convert: Callable[[Field, Any], Any]) -> None:
        """Fill in constants and defaults, then raise SourceError if there was any mistake."""
        for reader in self.readers:
            for name, keys in reader.specs.items():
                field = reader.layout.fields[name]
                for key in keys.keys() & {"const", "default"}:
                    with self.declared.collecting():
                        value = literals.literal(keys[key], field.shape, self.declared.params)
                        try:
                            setattr(field, key, convert(field, value))
                        except ValueError as error:
                            raise keys[key].error(str(error)) from None
        if self.problems:
            raise SourceError(*self.problems)

    def _bind_params(self, format_name: str) -> None:
        params = _params(self.documents)
        for name in self.given.keys() - params.keys():
            hint = did_you_mean(name, params)
            raise UsageError(f"format {format_name} has no parameter '{name}'{hint}")
        for name, (default, required) in params.items():
            if required and name not in self.given:
                raise UsageError(
                    f"format {format_name} needs a value for its parameter '{name}', "
                    f"as in: format {format_name}({name}=...)"
                )
            self.declared.params[name] = self.given.get(name, default)

    def _declare(self, document: Keys) -> None:
        declared = self.declared
        written: dict[str, _Record] = {}
        for section, content in document.items():
            if section not in ("enums", "types", "messages"):
                continue
            with declared.collecting():
                for name, node in content.mapping("names").items():
                    with declared.collecting():
                        if section == "enums":
                            declared.enums[name] = declared.enums.get(name, {}) | read_enum(node)
                            continue
                        _check_name(node.key)
                        if name in written or name in BUILT_IN_TYPES or name in _RESERVED:
                            raise node.key.error(f"the name '{name}' is already taken")
                        if section == "types" and node.text and not node.is_empty:
                            declared.aliases[name] = node
                        else:
                            replaced = self.records.get(name)
                            written[name] = _Record(node, section == "messages", replaced)
        # A variant's new messages are tried before those that it inherits.
        self.records = {k: v for k, v in written.items() if not v.replaced} | self.records | written

    def _read_fields(self) -> None:
        total = 0
        for name, record in self.records.items():
            with self.declared.collecting():
                self._resolve(record, ())
            if (total := total + len(record.specs)) > FORMAT_FIELDS:
                raise record.node.key.error(f"this is over the limit of {FORMAT_FIELDS:,} fields")
            layout = self.declared.layouts[name] = Layout(sys.intern(name), record.is_message)
            layout.endian = record.endian
            for field, key in record.names.items():
                layout.fields[field] = Field(sys.intern(field), key.position)
            self.readers.append(FieldReader(self.declared, layout, dict(record.specs)))
        for reader in self.readers:
            reader.read()

    def _resolve(self, record: _Record, waiting: tuple[_Record, ...]) -> None:
        if record.resolved:
            return
        record.resolved = True
        entries = dict(record.node.mapping("fields"))
        if "extends" in entries:
            with self.declared.collecting():
                base = self._base(record, entries.pop("extends"), (*waiting, record))
                record.endian = base.endian
                record.names, record.specs = dict(base.names), dict(base.specs)
        if (node := entries.get("endian")) and node.text in ENDIANS:
            record.endian = read_endian(entries.pop("endian"))
        if entries.keys() == {"fields"} and not keys_of(entries["fields"]).keys() <= {*FIELD_KEYS}:
            entries = entries["fields"].mapping("fields")
        for name, node in entries.items():
            with self.declared.collecting():
                _check_name(node.key)
                keys = keys_of(node)
                if name in record.specs and not keys.keys() & {"type", "switch"}:
                    keys = _amended(record.specs[name], keys)
                record.names[name], record.specs[name] = node.key, self._with_default_case(keys)

    def _with_default_case(self, keys: Keys) -> Keys:
        """A `default` beside `cases` is the default case, if it names a type."""
        if not (keys.get("cases") and keys["cases"].entries and (node := keys.get("default"))):
            return keys
        name = keys_of(node).get("type", node).text if node.items is None else None
        if not (name in BUILT_IN_TYPES or name in self.records or name in self.declared.aliases):
            return keys
        cases = copy(keys["cases"])
        cases.entries = cases.mapping("cases") | {"default": node}
        return {key: each for key, each in keys.items() if key != "default"} | {"cases": cases}

    def _base(self, record: _Record, node: Node, waiting: tuple[_Record, ...]) -> _Record:
        name = node.scalar("the name of a type or message")
        base = record.replaced if name == record.node.key.text else None
        if (base := base or self.records.get(name)) is None:
            raise node.error(f"unknown type or message '{name}'{did_you_mean(name, self.records)}")
        if base in waiting or len(waiting) > NESTING:
            raise node.error(f"'{name}' extends itself, or more than {NESTING} others in a row")
        self._resolve(base, waiting)
        return base


def _amended(inherited: Keys, changes: Keys) -> Keys:
    """A field without a type changes some keys of the field that it inherits."""
    dropped = _WAYS_TO_FILL if changes.keys() & _WAYS_TO_FILL else ()
    keys = {key: node for key, node in inherited.items() if key not in dropped} | changes
    if "cases" in inherited and "cases" in changes:
        keys["cases"] = cases = copy(changes["cases"])
        cases.entries = inherited["cases"].mapping("cases") | cases.mapping("cases")
    return keys


def _check_name(key: Node) -> None:
    name = key.text or ""
    if not name.isidentifier() or name.startswith("_"):
        raise key.error(
            f"scripts could not write '{name}': a name is letters, digits and underscores, "
            "and starts with a letter"
        )


def _lineage(source: Source, find: Finder, problems: list[Problem]) -> list[Keys]:
    """The top-level keys of a format and of those that it extends, the oldest first."""
    documents: list[Keys] = []
    seen = {source.name}
    while True:
        document = read_document(source, problems).mapping("'format', 'messages' and so on")
        problems += unknown_keys(document, FORMAT_KEYS)
        documents.insert(0, document)
        if (node := document.get("extends")) is None:
            return documents
        base = find(name := node.scalar("the name of a format"))
        if base is None:
            raise SourceError(*problems, node.problem(f"there is no format '{name}' to extend"))
        if base.name in seen or len(documents) > NESTING:
            raise SourceError(*problems, node.problem(f"format '{name}' ends up extending itself"))
        seen.add(base.name)
        source = base


def _params(documents: list[Keys]) -> dict[str, tuple[Any, bool]]:
    """Each parameter's default, and whether it must be given."""
    params: dict[str, tuple[Any, bool]] = {}
    for node in (document["params"] for document in documents if "params" in document):
        for part in node.items if node.items is not None else [node]:
            if part.text and not part.is_empty:
                _check_name(part)
                params[part.text] = None, True
                continue
            for name, value in part.mapping("names to defaults").items():
                _check_name(value.key)
                default = (value.entries or {}).get("default", value)
                params[name] = literals.untyped(default), default.is_empty and not default.text
    return params
