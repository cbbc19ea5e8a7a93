"""Changing a variable in place, while values behave as immutable.

A variable that is appended to or assigned into holds a private, mutable copy: a bytearray or one
of the classes below. Whatever reads it in a way that could keep hold of it goes through `shared`,
which puts a plain value back. So a run of changes costs one copy, not one each.
"""

from typing import Any

from protest.expressions.display import in_order, kind_of
from protest.expressions.operators import add, check_size, key_in
from protest.language.program import Variables
from protest.model.errors import EvaluationError
from protest.model.limits import VALUE_ITEMS


class _OwnList(list[Any]):
    __slots__ = ()


class _OwnDict(dict[Any, Any]):
    __slots__ = ()


class _OwnSet(set[Any]):
    __slots__ = ()


_PLAIN: dict[type, type] = {bytearray: bytes, _OwnList: list, _OwnDict: dict, _OwnSet: set}
_PRIVATE = {plain: private for private, plain in _PLAIN.items()}


def plain(value: Any) -> Any:
    convert = _PLAIN.get(type(value))
    return convert(value) if convert else value


def shared(variables: Variables, name: str) -> Any:
    variables[name] = value = plain(variables[name])
    return value


def _private(value: Any) -> Any:
    if type(value) in _PLAIN:
        return value
    if type(value) not in _PRIVATE:
        raise EvaluationError(f"cannot change an item of {kind_of(value)}")
    return _PRIVATE[type(value)](value)


def append(variables: Variables, name: str, more: Any) -> None:
    """`name += more`"""
    value = variables[name]
    kind = type(more)
    if kind in (bytes, list) and _PLAIN.get(type(value), type(value)) is kind:
        check_size(value, len(value) + len(more))
        variables[name] = value = _private(value)
        value += more
    elif kind is str and type(value) is str:
        check_size(value, len(value) + len(more))
        variables[name] = ""  # with no other reference left, CPython extends the text in place
        value += more
        variables[name] = value
    else:
        variables[name] = add(plain(value), more)


def merge(variables: Variables, name: str, more: Any) -> None:
    """`name |= more`"""
    value = variables[name]
    if isinstance(value, (dict, set)):
        value = _private(value)
    value |= more
    variables[name] = value
    if isinstance(value, (dict, set)):
        check_size(value, len(value))


_DELETED: Any = object()


def change(variables: Variables, name: str, keys: tuple[Any, ...], item: Any = _DELETED) -> None:
    """`name[key][key] = item`, or `del` if there is no item."""
    container = variables[name]
    if type(container) not in _PLAIN:
        variables[name] = container = _private(container)
    _change(container, keys, item)


def _change(container: Any, keys: tuple[Any, ...], item: Any) -> None:
    key = keys[0]
    if type(key) is not int and type(container) is _OwnDict:
        key = key_in(container, key)
    if len(keys) > 1:
        inner = _private(container[key])
        _change(inner, keys[1:], item)
        item = plain(inner)
    if item is _DELETED:
        del container[key]
    else:
        container[key] = item
        if len(container) > VALUE_ITEMS:
            check_size(container, len(container))


def sequence(items: Any) -> Any:
    """What a loop goes through, in a form that can be indexed."""
    if isinstance(items, (dict, set)):
        return list(in_order(items))
    if not isinstance(items, (list, tuple, range, bytes, str)):
        raise EvaluationError(f"cannot loop over {kind_of(items)}")
    return items


HELPERS = (append, change, merge, plain, sequence, shared, slice)
