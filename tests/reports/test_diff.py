from tests.reports.runs import COUNTING, cli, counting, simulated


def test_runs_that_differ_only_by_chance_are_the_same():
    counting("a", seed=1)
    counting("b", seed=2)
    done = cli("diff", "a", "b")
    assert done.status == 0
    assert done.out.endswith("0 verdicts changed, 2 the same\n")


def test_a_changed_verdict_comes_with_the_first_message_that_differs():
    counting(None, seed=1)
    counting(None, seed=2, wrong_at=2)
    done = cli("diff")
    assert done.status == 1
    assert "PASS -> FAIL counts" in done.out
    assert "the runs part at received message 2:" in done.out
    assert "seq: 2 -> 258" in done.out
    assert " first\n" not in done.out


def test_one_run_may_just_go_on_longer():
    counting("a", rounds=2)
    counting("b", rounds=3)
    done = cli("diff", "a", "b")
    assert done.status == 0
    assert "part at sent message 3:\n    A  nothing more is sent\n    B  Msg seq=3" in done.out


def test_a_harmless_difference_does_not_hide_the_one_that_decides():
    counting("a")
    simulated(COUNTING.replace("random_bytes(8)", 'b"x"'), "b", params={"wrong_at": 3})
    shown = cli("diff", "a", "b").out
    assert "the runs part at sent message 1:" in shown
    assert "nearer the verdict, at received message 3:" in shown


def test_cases_of_one_run_alone_are_named():
    counting("a")
    simulated(COUNTING, "b", include=["counts"])
    done = cli("diff", "a", "b")
    assert (done.status, "only in A: PASS first" in done.out) == (1, True)
