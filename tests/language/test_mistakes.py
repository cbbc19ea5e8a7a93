"""Static checks. In each script, `^` stands just before the place that must be pointed at."""

import textwrap

import pytest

from protest.library import Library
from protest.library.checking import check_all
from protest.model.errors import SourceError
from tests.scripts import script
from tests.support import write


def problems(*names):
    with pytest.raises(SourceError) as caught:
        check_all(Library(), names)
    return caught.value.problems


def in_test(statements):
    return "test t():\n" + textwrap.indent(statements, "    ")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (in_test("^sned Msg()"), "did you mean 'send'"),
        (in_test("*a, ^*b = [1]"), "only one name"),
        (in_test("send ^Mgs()"), "did you mean 'Msg'"),
        (in_test("send Msg(^sqe=1)"), "did you mean 'seq'"),
        (in_test('send Msg(^data="text")'), "bytes"),
        (in_test("expect ^Akc"), "did you mean 'Ack'"),
        (in_test("expect Ack(^sqe=1)"), "did you mean 'seq'"),
        (in_test("expect Ack as a\ncheck a.^sqe == 1"), "did you mean 'seq'"),
        (in_test('count = 1\nnote "é" + str(200ms + ^cuont)'), "did you mean 'count'"),
        (in_test("x = [1,\n     ^y]"), "unknown name 'y'"),
        (in_test("expect Ack ^withn 2s"), "'withn' does not belong"),
        (in_test("send Msg() ^too target"), "'too' does not belong"),
        (in_test("x = ^(1"), "not closed"),
        (in_test('note ^"open'), "no closing quote"),
        (in_test("if True^\n    pass"), "expected ':'"),
        (in_test("x = 1\n    ^y = 2"), "indented"),
        (in_test("if 1 ^2x:\n    pass\nelse:\n    pass"), "invalid"),
        (in_test("^break"), "not inside a loop"),
        (in_test("^else:\n    pass"), "follows no 'if'"),
        (in_test("xs = []\nxs^.append(1)"), "x += [item]"),
        (in_test("m = Msg()\nm.^seq = 1"), "replace("),
        (in_test("x = 1 + ^t()"), "push t("),
        (in_test("push ^tt()"), "unknown network"),
        (in_test("push ^t(1)"), "too many arguments"),
        (in_test("port data\nsend Msg() on ^dta"), "did you mean 'data'"),
        (in_test("port p(^bnid=1)"), "did you mean 'bind'"),
        (in_test('cites ^SHALL "x"'), "MUST, SHOULD or MAY"),
        (in_test("each x in [^random_int(0, 9)]"), "only while a network runs"),
        (in_test("each x in ^5"), "cannot loop"),
        (in_test("state Idle:\n    recv Ack -> ^Idel"), "did you mean 'Idle'"),
        (in_test("state A:\n    recv Ack^"), "-> NEXT"),
        (in_test("state A:\n    ^rcv Ack -> pop"), "did you mean 'recv'"),
        (in_test("start retry after 1s\nstate A:\n    timeout ^rety -> pop"), "'retry'"),
        (in_test("state A:\n    otherwise -> pop\nstate ^A:\n    otherwise -> pop"), "already"),
        ("network n(a):\n    pop\n" + in_test("push ^n()"), "needs a value for 'a'"),
        ("network n():\n    send Msg() on ^side\n" + in_test("push n()"), "unknown port"),
        ("def f(x) = x\n" + in_test("y = ^f(1, 2)"), "too many arguments"),
        ("def f() = ^now()", "only while a network runs"),
        ("const A = Msg(seq=1, ^seq=2)", "given twice"),
        ("const A = ^1 // 0", "by zero"),
        ("const A = ^B\nconst B = 1", "defined further down"),
        ("const A = 1\nconst ^A = 2", "already defined"),
        ("from ^stenning.transmiter import transmit", "did you mean 'stenning.transmitter'"),
        ("from stenning.transmitter import ^transmt", "did you mean 'transmit'"),
        ("format ^tfpt", "did you mean 'tftp'"),
        ("^tset t():\n    pass", "did you mean 'test'"),
    ],
)
def test_a_mistake_is_pointed_at(text, message):
    before = text[: text.index("^")]
    (problem,) = problems(script(text.replace("^", "")))
    line, column = before.count("\n") + 2, len(before.rpartition("\n")[2]) + 1
    assert problem.position[:3] == ("my.atn", line, column)
    assert message in problem.message


def test_all_mistakes_come_at_once_and_none_is_an_echo():
    found = problems(
        script("""
        test a():
            total = 1 +
            send Msg(seq=total)
            send Nope()
        test b():
            goto Nowhere
        """)
    )
    assert [problem.position.line for problem in found] == [3, 5, 7]


def test_a_mistake_shows_its_line_and_a_caret():
    (problem,) = problems(script("test t():\n    send Mgs()"))
    assert str(problem) == (
        "my.atn:3:10: unknown function or message 'Mgs'; did you mean 'Msg'?\n"
        "        send Mgs()\n"
        "             ^"
    )


def test_scripts_that_import_each_other_are_refused():
    write("a.atn", "from b import y\nconst x = 1")
    write("b.atn", "from a import x\nconst y = 1")
    assert "a.atn > b.atn > a.atn" in problems("a.atn")[0].message


@pytest.mark.parametrize(
    "text",
    [
        "const A = " + "(" * 500 + "1" + ")" * 500,
        "const A = " + "1 + " * 5000 + "1",
        "const A = " + "-" * 5000 + "1",
        "test t():\n" + "".join(" " * n + "if True:\n" for n in range(1, 500)),
        "const A = 1\0",
    ],
    ids=["brackets", "sum", "signs", "blocks", "nul"],
)
def test_absurd_input_is_a_plain_mistake(text):
    assert problems(script(text))
