import json
from datetime import UTC, datetime, timedelta

import pytest

from tests.supervisor.daemons import ENDLESS, PING, Client, echo, eventually, turns
from tests.support import free_port

TWO_CASES = 'test quick():\n    send b"a"\n    expect any\n' + ENDLESS


def events(client, id):
    with client.stream("GET", f"/api/runs/{id}/events") as response:
        assert response.headers["content-type"].startswith("text/event-stream")
        for line in response.iter_lines():
            if line.startswith("event: "):
                kind = line.removeprefix("event: ")
            elif line.startswith("data: "):
                yield kind, json.loads(line.removeprefix("data: "))


def test_a_run_ends_with_its_result_and_its_folder(user, target):
    run = user.ended(user.submit(target=target, params={"rounds": 3, "pause": "2ms"}))
    assert (run["status"], run["exit_status"], run["counts"]) == ("done", 0, {"pass": 1})
    files = f"/api/runs/{run['id']}/files"
    assert run["files"] == ["diagnostics.txt", "result.json", "sources/my.atn", "trace.jsonl"]
    assert user.get(f"{files}/result.json").json() == run["result"]
    assert user.get(f"{files}/sources/my.atn").text == PING
    assert user.get(f"{files}/trace.jsonl").text.count('"event":"send"') == 3
    assert user.get(f"{files}/nothing").status_code == 404


def test_mistakes_in_a_script_are_refused_with_their_places(user, target):
    response = user.offer("format tftp\ntest t():\n    send Rrq(filenam='x')\n", target=target)
    assert response.status_code == 422
    [problem] = response.json()["problems"]
    assert (problem["file"], problem["line"]) == ("my.atn", 3)
    assert "did you mean 'filename'" in problem["message"]
    assert user.get("/api/runs").json()["runs"] == []


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"tests": []}, "at least one test"),
        ({"tests": "my.atn"}, "$.tests"),
        ({"tests": ["tftp.servr"]}, "did you mean"),
        ({"targt": "x"}, "did you mean 'target'"),
        ({"target": None}, "say what to test"),
        ({"target": "127.0.0.1:99999"}, "not a port"),
        ({"params": {"round": 1}}, "did you mean 'rounds'"),
        ({"jobs": 0}, "above 0"),
        ({"timeout": "soon"}, "not a duration"),
        ({"at": "tomorrow"}, "not a time"),
        ({"at": "25:00"}, "not a time"),
        ({"at": 5}, "not a time"),
        ({"at": f"+{10**30}h"}, "not a time"),
        ({"cron": "every night"}, "not a schedule"),
        ({"cron": "0 0 30 2 *"}, "not a schedule"),
        ({"cron": "0 2 * * *", "timezone": "Mars/Olympus"}, "not a zone"),
        ({"site": "a b"}, "not a site name"),
        ({"label": "a\nb"}, "one line"),
    ],
)
def test_a_wrong_field_is_named(user, fields, cause):
    response = user.offer(**{"target": "127.0.0.1:9"} | fields)
    assert response.status_code == 422
    assert cause in response.json()["detail"]


@pytest.mark.parametrize(
    "body", [b"", b"[]", b"{", b"\xff", b"[" * 100_000, b'{"tests": ["\\ud800"]}']
)
def test_a_body_that_is_no_json_object_is_refused(user, body):
    assert user.post("/api/runs", content=body).status_code == 422


def test_runs_are_listed_in_pages_newest_first(user, target):
    ids = [user.submit(target=target, at="2100-01-01T00:00Z") for _ in range(5)]
    first = user.get("/api/runs", params={"limit": 3}).json()
    second = user.get("/api/runs", params={"limit": 3, "before": first["next"]}).json()
    assert [run["id"] for run in first["runs"] + second["runs"]] == ids[::-1]
    assert second["next"] is None
    for query in ({"offset": 3}, {"page": 2}):
        assert user.get("/api/runs", params={"limit": 3} | query).json() == second
    assert len(user.get("/api/runs", params={"limit": 10**30}).json()["runs"]) == 5
    assert user.get("/api/runs", params={"status": "done"}).json()["runs"] == []
    assert user.get("/api/runs", params={"limit": 0}).status_code == 422


def test_verdicts_are_streamed_while_the_run_goes_on(user, target):
    id, seen = user.submit(TWO_CASES, target=target), []
    for kind, data in events(user, id):
        seen.append((kind, data.get("name") or data["status"]))
        if seen[-1] == ("verdict", "quick"):
            assert user.run(id)["status"] == "running"
            user.delete(f"/api/runs/{id}")
    assert [name for kind, name in seen if kind == "verdict"] == ["quick", "ping"]
    assert seen[-1] == ("end", "cancelled")
    assert [kind for kind, _ in events(user, id)] == ["status", "verdict", "verdict", "end"]


def test_one_host_serves_one_run_at_a_time_in_order_while_others_go_on(user):
    with echo("127.0.1.1") as (busy, heard), echo("127.0.1.1") as (same_host, _):
        blocker = user.submit(ENDLESS, target=busy)
        eventually(lambda: heard)
        waiting = [user.submit(target=each) for each in (busy, same_host, busy, busy, busy)]
        with echo("127.0.1.2") as (other, _):
            assert user.rows(target=other)[0]["verdict"] == "pass"
        assert {user.run(id)["status"] for id in waiting} == {"queued"}
        assert user.run(waiting[0])["notes"] == ["another run is using host 127.0.1.1"]
        assert user.delete(f"/api/runs/{waiting.pop()}").json()["status"] == "cancelled"
        user.delete(f"/api/runs/{blocker}")
        starts = [user.ended(id)["started"] for id in waiting]
        assert starts == sorted(starts)
        # The cancelled run had stopped before the next began, and the other never ran.
        assert turns(heard) == 4
    assert user.run(blocker)["result"]["complete"] is False


def test_one_listening_port_serves_one_run_at_a_time(user):
    script, port = "test t():\n    expect any\n", free_port()
    first, second = (user.submit(script, listen=port) for _ in range(2))
    notice = next(data for kind, data in events(user, first) if kind == "notice")
    assert f"waiting for a client on 127.0.0.1:{port}" in notice["text"]
    assert user.run(second)["status"] == "queued"
    client = 'test t():\n    send b"hello"\n'
    user.rows(client, target=f"127.0.0.1:{port}")
    assert user.ended(first)["counts"] == {"pass": 1}
    user.delete(f"/api/runs/{second}")


def test_a_finished_run_is_deleted_only_on_request(user, target):
    id = user.ended(user.submit(target=target))["id"]
    assert user.post(f"/api/runs/{id}/cancel").json()["status"] == "done"
    assert user.delete(f"/api/runs/{id}").json()["deleted"]
    assert user.get(f"/api/runs/{id}").status_code == 404


def test_a_run_waits_for_its_time(user, target):
    due = datetime.now(UTC) + timedelta(seconds=1.5)
    run = user.ended(user.submit(target=target, at=due.isoformat()))
    assert datetime.fromisoformat(run["started"]) >= due - timedelta(milliseconds=1)


@pytest.mark.parametrize("at", ["2100-01-01 09:00", "2100-01-01T00:00Z", 4102444800, 4102444800.0])
def test_the_ways_to_write_a_date(user, target, at):
    run = user.run(user.submit(target=target, at=at, timezone="Asia/Tokyo", timeout="2s"))
    assert run["due"] == "2100-01-01T00:00:00.000+00:00"


def test_the_last_time_that_can_be_written_can_be_listed(user, target):
    user.submit(target=target, at=datetime.max.replace(tzinfo=UTC).isoformat())
    assert user.get("/").status_code == user.get("/api/runs").status_code == 200


def test_a_time_of_day_is_the_next_one_and_a_duration_counts_from_now(user, target):
    before = datetime.now(UTC)
    clock = f"{before - timedelta(hours=1):%H:%M:%S}"
    for at, hours in ((clock, 23), ("+2h", 2), ("in 120min", 2)):
        due = datetime.fromisoformat(user.run(user.submit(target=target, at=at))["due"])
        assert round((due - before) / timedelta(hours=1)) == hours


def test_a_schedule_follows_its_time_zone(user, target):
    run = user.run(user.submit(target=target, cron="30 2 * * *", timezone="Asia/Tokyo"))
    assert (run["status"], run["due"][11:16]) == ("scheduled", "17:30")


def test_a_schedule_starts_runs_until_it_is_cancelled(user, target):
    schedule = user.submit(target=target, cron="* * * * * *")

    def its_runs(**filters):
        return user.get("/api/runs", params={"schedule": schedule} | filters).json()["runs"]

    eventually(lambda: len(its_runs(status="done")) >= 2)
    assert user.delete(f"/api/runs/{schedule}").json()["status"] == "cancelled"
    before = len(its_runs())
    user.ended(
        user.submit(target=target, at=(datetime.now(UTC) + timedelta(seconds=2)).isoformat())
    )
    assert len(its_runs()) == before
    assert {run["exit_status"] for run in its_runs(status="done")} == {0}


def test_health_metrics_and_description(daemon, user, target):
    assert Client(daemon.url, None).get("/healthz").json() == {"status": "ok"}
    user.rows(target=target)
    metrics = user.get("/metrics").text
    assert 'protest_runs{status="done"} 1.0' in metrics
    assert 'protest_slots{site="local"} 4.0' in metrics
    submit = user.get("/openapi.json").json()["paths"]["/api/runs"]["post"]
    fields = submit["requestBody"]["content"]["application/json"]["schema"]["properties"]
    assert {"tests", "target", "files", "cron", "site"} <= fields.keys()
    assert "spawn" not in fields
