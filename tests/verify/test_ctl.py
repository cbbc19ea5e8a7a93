"""The CTL checker, against the textbook fixpoints on random graphs."""

import random
from itertools import pairwise

import pytest

from protest.language.formulas import OPERANDS, Formula
from protest.verify.ctl import Checker
from tests.verify.helpers import check, holds

P, Q = Formula(""), Formula("")
ARITY = OPERANDS | {"not": 1, "and": 2, "or": 2}


def naive(formula, graph, labels):
    everything = set(range(len(graph)))
    if not formula.operator:
        return labels[formula]
    *others, last = (naive(each, graph, labels) for each in formula.operands)
    if formula.operator in ("not", "and", "or"):
        first = others[0] if others else everything
        return {"not": first - last, "and": first & last, "or": first | last}[formula.operator]
    quantifier = all if formula.operator[0] == "A" else any

    def before(states):
        return {s for s in everything if quantifier(t in states for t in graph[s] or [s])}

    if formula.operator[1] == "X":
        return before(last)
    found = everything if formula.operator[1] == "G" else set()
    for _ in range(len(graph) + 1):
        if formula.operator[1] == "G":
            found = last & before(found)
        else:
            found = last | (others[0] if others else everything) & before(found)
    return found


def random_formula(rng, depth):
    if not depth or rng.random() < 0.15:
        return rng.choice([P, Q])
    operator = rng.choice([*ARITY])
    return Formula(operator, tuple(random_formula(rng, depth - 1) for _ in range(ARITY[operator])))


def random_model(rng):
    states = range(rng.randint(1, 8))
    graph = [rng.sample(states, min(len(states), rng.choice([0, 1, 1, 2, 3]))) for _ in states]
    return graph, {leaf: {s for s in states if rng.random() < 0.5} for leaf in (P, Q)}


def test_it_agrees_with_the_fixpoints_and_its_trails_are_runs():
    rng, refuted = random.Random(1), 0
    for _ in range(2000):
        (graph, labels), formula = random_model(rng), random_formula(rng, 3)
        expected = naive(formula, graph, labels)
        for start in range(len(graph)):
            trail = Checker(graph, labels.get).refute(formula, [start])
            assert (trail is None) == (start in expected)
            if trail:
                refuted += 1
                assert trail.states[0] == start
                assert all(b in (graph[a] or [a]) for a, b in pairwise(trail.states))
                assert trail.loop is None or trail.states[trail.loop] == trail.states[-1]
    assert 2000 < refuted < 7000


def test_counterexamples_are_shortest():
    rng = random.Random(2)
    for _ in range(1000):
        graph, labels = random_model(rng)
        runs, escape, lasso = [[0]], None, None
        for _ in range(len(graph) + 1):
            escape = escape or next((len(run) for run in runs if run[-1] not in labels[P]), None)
            loops = (run for run in runs if run[-1] in run[:-1] and not labels[P] & set(run))
            lasso = lasso or next(map(len, loops), None)
            simple = (run for run in runs if run[-1] not in run[:-1])
            runs = [[*run, each] for run in simple for each in graph[run[-1]] or run[-1:]]
        for operator, length in (("AG", escape), ("AF", lasso)):
            trail = Checker(graph, labels.get).refute(Formula(operator, (P,)), [0])
            assert (trail and len(trail.states)) == length


def spelt(formula):
    if not formula.operator:
        return f"m.node in {'p' if formula is P else 'q'}"
    parts = [*map(spelt, formula.operands)]
    if formula.operator in ("and", "or"):
        return f"({parts[0]} {formula.operator} {parts[1]})"
    return f"({formula.operator}({', '.join(parts)}))"


@pytest.mark.parametrize("seed", range(25))
def test_so_does_a_whole_system(seed):
    rng = random.Random(seed)
    graph, labels = random_model(rng)
    formulas = [random_formula(rng, 3) for _ in range(12)]
    model = f"""
        network walker(graph):
            node = 0
            state Walking end:
                when graph[node] -> Walking:
                    node = choose(*graph[node])
        system s(p = {sorted(labels[P])}, q = {sorted(labels[Q])}):
            m = walker({graph})
    """
    found = check(model + "".join(f"        property {spelt(each)}\n    " for each in formulas))
    assert holds(found) == [0 in naive(each, graph, labels) for each in formulas]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("False -> False -> False", True),
        ("(False -> False) -> False", False),
        ("True or False -> False", False),
        ("False and True -> False", True),
        ("not(True->False)", True),
        ("True implies (False)", False),
        ("implies(False, False) and not implies(True, False)", True),
        ('"->" == "-" + ">" -> 1s > 200ms', True),
        ("AG(p.x == 1 -> (AX(p.x == 2) or\n False))", True),
        ("AG(implies(p.x == 1, EG(p.x == 1)))", False),
    ],
)
def test_spellings_of_implication(text, expected):
    model = "network n():\n x = 1\n wait 1s\n x = 2\nsystem s():\n p = n()\n property "
    assert holds(check(model + text)) == [expected]
