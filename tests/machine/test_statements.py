import pytest

from tests.scripts import body, notes, outcome, passes, play
from tests.support import trace, verdicts


def test_control_flow_with_waits_inside():
    result = body("""
        seen = []
        for n in range(10):
            if n == 1:
                continue
            elif n == 4:
                break
            else:
                send Msg(seq=n)
                expect Ack as ack
            while len(seen) < n:
                wait 1ms
                seen += [ack.seq]
        note seen
    """)
    assert notes(result) == ["[2, 2, 3]"]


def test_values_behave_as_immutable():
    assert passes(
        body("""
        a = [1]
        a += [2]
        b = a
        a += [3]
        a[0] = 9
        check (a, b) == ([9, 2, 3], [1, 2])
        d = {"k": [1]}
        inner = d["k"]
        kept = d
        d["k"][0] += 1
        d["self"] = d
        del d["k"]
        check inner == [1] and kept == {"k": [1]} and d == {"self": {"k": [2]}}
        data = b"a"
        data += b"b"
        m = Msg(data=data[:2])
        data += b"c"
        data[0] = 0x41
        check m.data == b"ab" and data == b"Abc" and {data: 1}[b"Abc"] == 1
        for item in a:
            a += [item]
        check len(a) == 6
        x, (y, z) = 1, [2, 3]
        x, y = y, x
        p = q = r = [0]
        q += [1]
        check p == r == [0]
        check [x, y, z] == [2, 1, 3]
        head, *rest = "GET / x".split()
        *front, last = rest
        check [head, front, last] == ["GET", ["/"], "x"]
    """)
    )


def test_appending_takes_linear_time():
    # Copying on each append would pass the limit on computation long before the end.
    assert passes(
        body("""
        data, text, items, table = b"", "", [], {}
        for n in range(40000):
            data += bytes(1000)
            text = text + "0123456789"
            items += [n]
            table[n] = len(data)
        check (len(data), len(text), len(items), len(table)) == (40000000, 400000, 40000, 40000)
    """)
    )


def test_keywords_are_contextual():
    assert passes(
        body("""
        timeout, port, to, on, within = 1, 2, target, 3, 1s
        send = Msg(seq=timeout + port + on)
        wait = 1ms
        wait wait
        send send to to
        expect Ack(seq=6 if on else 0) as expect if expect.seq if on else False within within
    """)
    )


def test_push_is_recursive_and_variables_are_local():
    result = outcome("""
        network factorial(n):
            if n == 0:
                send Msg()
                expect Ack
                pop 1
            rest = push factorial(n - 1)
            pop n * rest
        test t():
            n = "mine"
            value = push factorial(1000)
            note f"{n} {len(str(value))}"
    """)
    assert notes(result) == ["mine 2568"]


def test_try_push_goes_on_after_a_failure():
    result = outcome("""
        network wrong():
            send Msg(seq=1)
            expect Ack(seq=2)
        network right():
            pop 7
        test t():
            r = try push wrong()
            note f"{r.verdict}: {r.reason}"
            check not r.missed
            r = try push right()
            check r.verdict == "pass" and r.value == 7
    """)
    assert passes(result)
    assert notes(result) == ["fail: expected Ack(seq=2), but received Ack(kind=1, seq=1)"]


def test_try_push_does_not_hide_an_error():
    text = "network n():\n    x = 1 // 0\ntest t():\n    r = try push n()"
    assert outcome(text).verdict == "error"


def test_a_pushed_test_has_its_own_row_port_and_level():
    finished = play(
        """
        test lenient():
            cites SHOULD "x"
            send Msg(seq=1)
            expect Ack(seq=2)
        test strict(n = 1):
            send Msg(seq=n)
            expect Ack(seq=1)
        test all():
            push lenient()
            push strict()
            push strict(2)
        """,
        include=["all"],
    )
    assert verdicts(finished) == {
        "all > lenient": "warn",
        "all > strict": "pass",
        "all > strict #2": "fail",
        "all": "fail",
    }
    assert len({tuple(line["local"]) for line in trace(finished.folder, "open")}) == 3


@pytest.mark.parametrize(
    ("ending", "verdict"),
    [("pop", "pass"), ('fail "x"', "fail"), ('skip "x"', "skip"), ("x = [][0]", "error")],
)
def test_finally_runs_however_a_network_ends(ending, verdict):
    result = outcome(f"""
        network inner():
            {ending}
            finally:
                send Msg(seq=1)
                expect Ack
                note "inner"
        test t():
            push inner()
            finally:
                note "outer"
    """)
    assert (result.verdict, notes(result)) == (verdict, ["inner", "outer"])


def test_a_mistake_in_finally_does_not_hide_the_failure():
    result = body('fail "first"\nlater = 1\nfinally:\n    note later')
    assert (result.verdict, result.reason) == ("fail", "first")


@pytest.mark.parametrize(
    ("level", "verdict"), [("MUST", "fail"), ("SHOULD", "warn"), ("MAY", "skip")]
)
def test_levels(level, verdict):
    result = body(f'cites {level} "RFC 1 §2"\ncheck False')
    assert (result.verdict, result.level, result.cites) == (verdict, level, "RFC 1 §2")


def test_a_malformed_reply_fails_at_any_level():
    result = outcome(
        'test t():\n    cites MAY "x"\n    send Msg()\n    expect Ack', lambda *_: b"\1\0"
    )
    assert result.verdict == "fail"
    assert "seq at byte 1" in result.reason


def test_warn_goes_on_and_one_fails():
    assert body('warn "odd"\nnote "after"').verdict == "warn"
    assert body("x = one([1, 2])").verdict == "fail"


@pytest.mark.parametrize(
    ("statements", "cause"),
    [
        ("while True:\n    pass", "endless loop"),
        ("state A:\n    otherwise -> A", "endless loop"),
        ("while True:\n    x = sorted(range(1000000))", "endless loop"),
        ("while True:\n    send Msg() to target", "without a wait"),
        ('x = b"x"\nwhile True:\n    x += x', "larger than the limit"),
        ("x = 2\nwhile True:\n    x *= x", "larger than the limit"),
        ("if False:\n    x = 1\nnote x", "'x' has no value yet"),
        ("send 5", "a message or bytes"),
        ("send Msg(seq=1 << 40)", "seq"),
        ("send bytes(70000)", "do not fit"),
        ("send bytes(65520)", "cannot send"),
        ('wait "long"', "not a duration"),
    ],
)
def test_an_error_names_its_line(statements, cause):
    result = body(statements)
    assert result.verdict == "error"
    assert result.reason.startswith("my.atn:")
    assert cause in result.reason


def test_endless_recursion_is_an_error():
    assert "nest" in outcome("network n():\n    push n()\ntest t():\n    push n()").reason
    assert "nest" in outcome("def f(x) = f(x)\ntest t():\n    x = f(1)").reason


def test_broken_variants_are_sent_as_they_are():
    finished = play("""
        test t():
            each variant in broken(Ack(seq=1))
            send variant.bytes
            expect any
    """)
    assert {line["message"] for line in trace(finished.folder, "send")} == {"malformed"}
    assert len(set(verdicts(finished))) > 1


def test_the_seed_decides_every_choice_but_fresh_names():
    text = "note [random_int(0, 1 << 60), random_bytes(8), choose(1, 2, 3)]\nnote fresh_name()"
    first, again, other = (notes(body(text, seed=seed)) for seed in (1, 1, 2))
    assert first[0] == again[0] != other[0]
    assert first[1] != again[1]


def test_serial_numbers_count_up_through_a_case():
    (steps,) = notes(body("a = serial_number()\nnote [serial_number() - a for n in range(3)]"))
    assert steps == "[1, 2, 3]"


def test_a_test_that_pushes_itself_without_end_leaves_few_rows():
    finished = play("test t():\n    push t()\n")
    assert len(finished.results) == 201
    assert "my.atn:3: pushed tests nest deeper" in finished.results[-1].reason


def test_a_malformed_reply_in_finally_fails_a_test_that_had_only_warned():
    text = """
        test t():
            cites SHOULD "x"
            send Msg(seq=0)
            expect Ack(seq=5)
            finally:
                send Msg(seq=1)
                expect Ack
    """
    result = outcome(text, lambda data, *_: b"\x09" if data[4] else b"\1\0\0\0\0")
    assert result.verdict == "fail"
    assert "malformed" in result.reason
    assert "expected Ack(seq=5)" in notes(result)[0]


def test_an_enum_value_and_its_name_find_each_other_in_a_dict():
    text = """
        format dns
        test t():
            q = Question(type="A")
            by_name = {"A": 1}
            by_value = {q.type: 2}
            check by_name[q.type] == 1 and by_name.get(q.type) == 1
            check by_value["A"] == 2 and by_value.get("A") == 2 and by_value[1] == 2
            check by_value.get("MX") is None
            kind = q.type
            by_name[kind] += 1
            by_value["A"] = by_name[kind] + 1
            check by_name == {"A": 2} and by_value == {1: 3}
            send Msg(seq=1)
            expect Ack
    """
    assert passes(outcome(text))


@pytest.mark.parametrize(
    "clauses",
    [
        "as m within 5s if m.seq == 2",
        "within 5s as m if m.seq == 2",
        "within 5s if True else 6s on peer as m if m.seq == 2",
    ],
)
def test_within_may_stand_before_the_clauses_of_its_pattern(clauses):
    assert passes(body(f"send Msg(seq=2)\nexpect Ack {clauses}"))
    result = body(f"send Msg(seq=3)\nexpect Ack {clauses}")
    assert result.verdict == "fail"
    assert "as m if m.seq == 2, but received" in result.reason
