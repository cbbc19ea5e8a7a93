import pytest

from tests.supervisor.daemons import PING, eventually

USER_OF = "from {0}.words import WORD\ntest t():\n    send b'x'\n    expect any\n    warn WORD\n"


@pytest.fixture
def team(user):
    """A folder in the store that no other test uses."""
    return user.name.replace("-", "_")


def put(client, name, text):
    return client.put(f"/api/specs/{name}", content=text)


def test_each_change_is_a_version(user, team):
    texts = ['const WORD = "one"\n', 'const WORD = "one"\n', 'const WORD = "two"\n']
    assert [put(user, f"{team}.words", text).json()["version"] for text in texts] == [1, 1, 2]
    url = f"/api/specs/{team}/words.atn"
    assert user.get(url).text == texts[2]
    assert user.get(url, params={"version": 1}).text == texts[0]
    assert user.get(url, headers={"Accept": "application/json"}).json()["author"] == user.name
    assert user.get(url, params={"version": 3}).status_code == 404
    assert {"name": f"{team}/words.atn", "version": 2} in user.get("/api/specs").json()["specs"]


def test_a_run_imports_the_versions_that_it_was_accepted_with(daemon, user, team, target):
    put(user, f"{team}.words", '\ufeffconst WORD = "one"\r\n')
    script, other = USER_OF.format(team), daemon.user()
    blocker = other.submit(target=target, params={"rounds": 5000, "pause": "20ms"})
    early = other.submit(script, target=target)
    user.put(f"/api/specs/{team}.words", json={"text": 'const WORD = "two"\n'})
    late = other.submit(script, target=target)
    other.delete(f"/api/runs/{blocker}")
    for id, version, word in ((early, 1, "one"), (late, 2, "two")):
        run = other.ended(id)
        assert run["specs"] == run["result"]["specs"] == {f"{team}/words.atn": version}
        assert run["result"]["tests"][0]["reason"] == word


def test_a_stored_test_with_a_stored_format_runs_by_name(user, team, target):
    format = f"format: {team}\nmessages:\n  Hello:\n    n: u8\n"
    assert put(user, f"{team}.yaml", format).status_code == 200
    put(
        user,
        f"{team}/hello.atn",
        f"format {team}\ntest hello():\n    send Hello()\n    expect Hello\n",
    )
    done = user.protest("submit", f"{team}.hello", "--target", target)
    assert (done.returncode, done.stdout.split()[:2]) == (0, ["PASS", f"{team}.hello"])


def test_stored_scripts_import_each_other(user, team, target):
    put(user, f"{team}.words", 'const WORD = "one"\n')
    put(user, f"{team}.suite", USER_OF.format(team))
    run = user.ended(user.submit(tests=[team], files={}, target=target))
    assert run["counts"] == {"warn": 1}
    assert run["specs"] == {f"{team}/words.atn": 1, f"{team}/suite.atn": 1}


def test_a_schedule_takes_the_latest_version_and_says_when_that_breaks_it(user, team, target):
    put(user, f"{team}.words", 'const WORD = "one"\n')
    schedule = user.submit(USER_OF.format(team), target=target, cron="* * * * * *")
    put(user, f"{team}.words", 'const OTHER = "two"\n')
    query = {"schedule": schedule, "status": "done"}
    [broken, *_] = eventually(
        lambda: [run for run in user.get("/api/runs", params=query).json()["runs"] if run["error"]]
    )
    user.delete(f"/api/runs/{schedule}")
    assert broken["exit_status"] == 2
    assert "WORD" in broken["error"]


def test_the_body_is_the_text_or_json_that_holds_it(user, team):
    url, labelled = f"/api/specs/{team}", {"Content-Type": "application/json"}
    bodies = [{"json": each} for each in (PING, {"content": PING}, {"source": PING})]
    for body in (*bodies, {"content": PING, "headers": labelled}):
        assert user.put(url, **body).json() == {"name": f"{team}.atn", "version": 1}
    assert user.get(url).text == PING
    assert '{"text"' in user.put(url, json={"script": PING}).json()["detail"]


def test_a_format_needs_no_suffix(user, team):
    format = f"format: {team}\nmessages:\n  Hello:\n    n: u8\n"
    assert put(user, team, format).json()["name"] == f"{team}.yaml"
    assert user.get(f"/api/specs/{team}").text == format


def test_nobody_adds_to_another_user_s_suite_or_hides_what_it_imports(daemon, user, team):
    format, other = "format: tftp\nmessages:\n  Hello:\n    n: u8\n", daemon.user()
    put(user, f"{team}.suite", PING)
    put(user, f"{team}.yml", format)
    for name in (team, f"{team}.more", f"{team}.tftp.transfer"):
        assert put(other, name, PING).status_code == 403
    for name in (f"{team}/tftp.yaml", f"{team}.yaml"):
        assert put(other, name, format).status_code == 403
    assert put(daemon.admin, f"{team}.more", PING).status_code == 200
    assert put(user, f"{team}.more", f"{PING}\n").status_code == 200


def test_what_may_not_be_stored(daemon, user, team):
    assert put(user, f"{team}.a", "test t():\n    send\n").json()["problems"][0]["line"] == 2
    assert put(user, f"{team}.a", b"\xff").status_code == 422
    assert put(user, "%2E%2E/a.atn", PING).status_code == 422
    for bundled in ("tftp.transfer", "tftp.yaml"):
        assert put(user, bundled, PING).status_code == 409
    put(user, f"{team}.a", PING)
    assert put(daemon.user(), f"{team}.a", f"{PING}\n").status_code == 403
    assert put(daemon.admin, f"{team}.a", f"{PING}\n").json()["version"] == 2
