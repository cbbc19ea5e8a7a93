"""What a step is, and what tells two states apart."""

import random

import pytest

from tests.verify.helpers import all_hold, check, holds, reason


def alone(body, *claims, **options):
    lines = "".join(f"\n    {claim}" for claim in claims)
    network = "".join(f"\n    {line}" for line in body.strip("\n").split("\n"))
    return check(
        f"format stenning\nnetwork n():{network}\nsystem s():\n    p = n(){lines}", **options
    )


def test_an_arc_with_its_actions_is_one_step():
    body = "x = 0\nstate A:\n  when x < 4 -> A:\n    x += 1\n    x += 1\n  otherwise -> pop"
    found = alone(body, "invariant p.x % 2 == 0", "property AX(p.x == 2) and AU(p.x < 4, p.x == 4)")
    assert all_hold(found)
    assert (found.states, found.transitions) == (4, 3)


def test_only_the_first_arc_that_holds_is_taken_unless_the_state_says_any():
    body = "state A{}:\n  when True -> pop 1\n  when True -> pop 2\n  otherwise -> pop 3"
    claims = [f"property EF(result(p) == {n})" for n in (1, 2, 3)]
    assert holds(alone(body.format(""), *claims)) == [True, False, False]
    assert holds(alone(body.format(" any"), *claims)) == [True, True, False]


def test_every_choice_is_tried_and_chance_is_fixed():
    body = "x = [choose(0, 1, 2) for _ in range(choose(1, 3))] + [random_int(4, 9)]"
    found = alone(body, "property EF(p.x == [2, 0, 1, 4])", "invariant p.x[-1] == 4")
    assert all_hold(found)
    assert found.states == 3 + 27


def test_a_choice_in_a_test_can_leave_time_to_pass():
    body = 'state A:\n  when choose(True, False) -> pop\n  after 1s -> fail "waited"'
    assert "waited" in reason(alone(body))


@pytest.mark.parametrize(
    "values",
    [
        "1, True, 1.0",
        "-1, -2, 2 ** 61 - 2",  # Python hashes -1 and -2 alike
        "[1], (1,), [True]",
        '"a", b"a", ["a"]',
        "{1: 0, 2: 0}, {2: 0, 1: 0}, {1, 2}",
        "Ack(seq=1), Msg(seq=1), Ack(seq=1, kind=7)",
        "[Ack(seq=1), 1], [Ack(seq=1), True], (Ack(seq=1), 1)",
        "range(2), [0, 1], None",
    ],
)
def test_values_differ_by_content_and_type(values):
    assert (
        alone(f"x = choose({values}, {values})\nstate A:\n  otherwise -> pop:\n    y = x").states
        == 4
    )


def test_dead_variables_and_clocks_are_left_out():
    body = "state A:\n  after 1s -> A:\n    scratch = choose(1, 2, 3)\n    note scratch"
    assert alone(body).states == 1
    assert alone(body, "invariant p.scratch != 4").states == 4


def test_variables_stay_readable_under_a_push_and_after_a_pop():
    found = check("""
        network inner(limit):
            count = 0
            state Counting:
                when count < limit -> Counting:
                    count += 1
                otherwise -> pop count
        network outer():
            stage = "before"
            total = push inner(2)
            stage = "after"
            state Over:
                otherwise -> pop
        system s():
            p = outer()
            invariant at(p, Counting) implies p.stage == "before" and p.total is None
            invariant p.state == "Over" or done(p) -> (p.stage, p.count, p.total) == ("after", 2, 2)
            property EF(p.count == 1) and AF(done(p))
    """)
    assert all_hold(found)


def test_try_push_and_finally_survive_being_copied():
    found = check("""
        network risky():
            x = choose(1, 2)
            wait 1s
            check x == 1, "two"
            finally:
                wait 1s
        network caller():
            r = try push risky()
            wait 1s
            pop r.reason
        system s():
            p = caller()
            property EF(result(p) == "two") and EF(result(p) == "")
    """)
    assert all_hold(found)


def test_a_failure_for_want_of_an_arc_is_a_step_even_if_finally_then_waits():
    assert "no arc of state A holds" in reason(
        alone("state A:\n  when False -> A\nfinally:\n  wait 1s")
    )


def test_a_deadlock_is_not_an_end():
    assert all_hold(alone("state A end:\n  recv Ack -> A"))
    found = alone("state A:\n  recv Ack -> A", "property AG(not done(p))", "property EF(done(p))")
    assert "deadlock: p waits in state A" in reason(found)
    assert holds(found) == [True, False]


def test_arcs_never_taken_are_reported():
    found = alone('state A:\n  when 1 > 2 -> A\n  when 3 > 4 -> fail "no"\n  otherwise -> pop')
    assert [(arc.line, arc.text) for arc in found.untaken] == [(4, "when 1 > 2")]


COUNTER = "n = 0\nflag = 0\nstate A:\n  otherwise -> A:\n    n += 1\n    flag = 1 - flag"


def test_an_infinite_model_can_be_refuted():
    found = alone(COUNTER, "invariant p.n < 50", "property EF(p.n < 0)")
    assert (found.states, holds(found), len(found.counterexample.steps)) == (51, [False, None], 51)


@pytest.mark.parametrize(
    ("body", "culprit"),
    [
        (COUNTER, "p.n keeps growing"),
        ("x = []\nstate A:\n  otherwise -> A:\n    x += [0]", "p.x keeps growing"),
        ("x = 1\nstate A:\n  otherwise -> A:\n    x *= 1000", "p.x keeps growing"),
        ('x = "ab"\nstate A:\n  otherwise -> A:\n    x += x', "p.x keeps growing"),
        ("wait 1s\npush n()", "the push stack of p keeps growing"),
    ],
)
def test_an_unbounded_model_is_cut_short_and_explained(body, culprit):
    found = alone(body, "invariant True", most_states=2000)
    assert (found.exit_status, holds(found)) == (3, [None])
    assert culprit in found.cut_short
    assert "flag" not in found.cut_short


def _statements(rng, depth, indent, in_loop=False):
    for _ in range(rng.randint(1, 3)):
        a, b = rng.sample("abc", 2)
        simple = [
            f"{a} = choose(0, 1)",
            f"{a} = {b}",
            f"{a} ^= 1",
            f"out = {a} + 2 * {b}",
            "wait 1s",
        ]
        simple += [f"{a} = push other({b})", f"row[{a}] = {b}", f"out = row[{a}]", "row = [0, 1]"]
        jumps = ["goto A", "goto B", "pop", *["break", "continue"] * in_loop]
        kind = rng.random()
        if kind < 0.3 and depth:
            header = rng.choice([f"if {a}:", f"for {a} in [{b}, 1]:"])
            yield indent + header
            yield from _statements(rng, depth - 1, indent + "  ", in_loop or header[0] == "f")
        else:
            yield indent + (f"if {a}: {rng.choice(jumps)}" if kind > 0.85 else rng.choice(simple))


@pytest.mark.parametrize("seed", range(30))
def test_leaving_out_dead_variables_changes_no_verdict(seed):
    rng, lines = random.Random(seed), ["network n():", " a, b, c, out, row = 0, 1, 0, 0, [0, 0]"]
    for state in "AB":
        lines.append(f" state {state} any:")
        for test in (f"when {rng.choice('abc')}", "otherwise"):
            lines += [f"  {test} -> {rng.choice(['A', 'B', 'stay'])}:", *_statements(rng, 2, "   ")]
    lines += ["network other(x):", " wait 1s", " pop 1 - x", "system s():", " p = n()"]
    lines += [
        f" property EF(p.out == {x} and EX(p.out == {y}))" for x in range(4) for y in range(4)
    ]
    lean = check("\n".join(lines))
    full = check("\n".join([*lines, " invariant [p.a, p.b, p.c, p.row]"]))
    assert lean.complete
    assert holds(lean) == holds(full)[:-1]
    assert lean.states <= full.states
