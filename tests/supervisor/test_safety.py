"""Each rule of docs/daemon.md, "Safety". Every address here is a socket that the test opened."""

import stat
from pathlib import Path

import pytest

from protest.supervisor.limits import REQUEST_BYTES
from protest.supervisor.reach import Reach
from tests.supervisor.daemons import ENDLESS, PING, Client, Daemon, echo, eventually
from tests.support import free_port, peer, trace, write


@pytest.fixture
def outsider():
    """The address of a host that is not allowed. It must hear nothing."""
    with echo("127.0.0.2") as (address, heard):
        yield address
    assert heard == []


@pytest.fixture(scope="module")
def strict(tmp_path_factory):
    """Started without --allow, and with low limits."""
    limits = "--run-cpu", "1s", "--run-time", "8s", "--run-memory", "400", "--run-trace", "1"
    with Daemon(tmp_path_factory.mktemp("strict"), *limits, "--run-rate", "50") as started:
        yield started


def error_of(client, script, **fields):
    run = client.ended(client.submit(script, **fields))
    assert (run["status"], run["exit_status"]) == ("done", 2), run["result"]
    return next(row["reason"] for row in run["result"]["tests"] if row["verdict"] == "error")


def test_every_route_but_health_and_sign_in_needs_a_token(daemon, user):
    routes = [
        (method, path.format(id="1", name="a"))
        for path, methods in user.get("/openapi.json").json()["paths"].items()
        for method in methods
        if path != "/healthz"
    ]
    pages = "/ /new /catalogue /targets /history /matrix /specs /runs/1 /runs/1/report"
    forms = "/new /check /specs /logout /runs/1/cancel /runs/1/delete"
    routes += [("get", path) for path in pages.split()] + [("post", path) for path in forms.split()]
    for client in (Client(daemon.url, None), Client(daemon.url, "wrong")):
        assert {client.request(*route).status_code for route in routes} == {401}
    assert stat.S_IMODE((daemon.data / "admin.token").stat().st_mode) == 0o600


def test_a_user_sees_only_their_own_runs(daemon, user, target):
    id, other = user.ended(user.submit(target=target))["id"], daemon.user()
    for ending in ("", "/events", "/files/result.json", "/folder.zip"):
        assert other.get(f"/api/runs/{id}{ending}").status_code == 404
    for page in (f"/runs/{id}", f"/runs/{id}/report", f"/new?like={id}", f"/matrix?run={id}&run=1"):
        assert other.get(page).status_code == 404
    for page in ("/", "/api/runs", "/targets", f"/history?target={target}"):
        assert id in user.get(page).text
        assert id not in other.get(page).text
    assert other.delete(f"/api/runs/{id}").status_code == 404
    assert other.post(f"/runs/{id}/delete").status_code == 404
    assert other.get("/api/tokens").status_code == 403
    assert daemon.admin.run(id)["owner"] == user.name


def test_revoking_a_token_ends_its_sessions_runs_and_schedules(daemon, user):
    browser = Client(daemon.url, None)
    browser.post("/login", data={"token": user.token})
    assert browser.get("/").status_code == 200
    with echo() as (address, heard):
        ids = user.submit(ENDLESS, target=address), user.submit(target=address, cron="0 2 * * *")
        eventually(lambda: heard)
        daemon.admin.delete(f"/api/tokens/{user.name}")
        assert [daemon.admin.ended(id)["status"] for id in ids] == ["cancelled"] * 2
    assert "revoked" in user.get("/api/runs").json()["detail"]
    assert browser.get("/").status_code == 401


def test_the_cookie_is_guarded_and_other_sites_cannot_use_it(daemon, user):
    browser = Client(daemon.url, None)
    signed_in = browser.post("/login", data={"token": user.token, "wanted": "//elsewhere.test"})
    cookie = signed_in.headers["set-cookie"]
    assert ("HttpOnly" in cookie, "SameSite" in cookie, user.token in cookie) == (True, True, False)
    assert signed_in.headers["location"] == "/"
    for foreign in ({"Origin": "http://127.0.0.1:1"}, {"Sec-Fetch-Site": "same-site"}):
        assert browser.post("/logout", headers=foreign).status_code == 403
    assert browser.post("/logout").status_code == 303
    assert browser.get("/", headers={"Cookie": cookie.partition(";")[0]}).status_code == 401


def test_a_target_outside_the_allow_list_is_refused(daemon, user, target, outsider):
    port = outsider.partition(":")[2]
    for spelling in (outsider, f"[::ffff:127.0.0.2]:{port}", f"127.2:{port}"):
        response = user.offer(target=spelling)
        assert response.status_code == 403
        assert "127.0.0.2 is not allowed" in response.json()["detail"]
    assert "your token" in daemon.user("127.0.1.0/24").offer(target=target).json()["detail"]
    # A token narrows the daemon's list, and never widens it.
    assert daemon.user("127.0.0.0/8").offer(target=outsider).status_code == 403


def test_without_an_allow_list_only_admin_tests_and_only_loopback(strict, target):
    assert strict.user().offer(target=target).status_code == 403
    assert strict.admin.rows(target=target)[0]["verdict"] == "pass"
    assert "not allowed" in Reach.of([], [], is_admin=True).objection_to_target("198.51.100.1")


@pytest.mark.parametrize("host", ["224.0.1.187", "255.255.255.255", "0.0.0.0", "ff02::1", "::"])
def test_no_allow_list_admits_more_than_single_hosts(host):
    assert Reach.of(["0.0.0.0/0", "::/0"], [], is_admin=True).objection_to_target(host)


@pytest.mark.parametrize(
    "statements",
    [
        'send b"x" to "127.0.0.2:{port}"',
        'connect "127.0.0.2:{port}"',
        'send b"x" to "[::ffff:127.0.0.2]:{port}"',
        'send b"x" to "[::ffff:7f00:2]:{port}"',
        'send b"x" to address("2130706434", {port})',
    ],
)
@pytest.mark.parametrize("faults", [None, "delay=5ms"])
def test_a_script_that_strays_ends_as_an_error(user, target, outsider, statements, faults):
    script = f"test t():\n    {statements.format(port=outsider.partition(':')[2])}\n    wait 50ms\n"
    assert "127.0.0.2 is not allowed" in error_of(user, script, target=target, faults=faults)


def test_a_host_name_is_judged_by_its_address(daemon):
    with echo("127.0.1.5") as (target, _), echo() as (local, heard):
        script = f'test t():\n    send b"x" to "{local.replace("127.0.0.1", "localhost")}"\n'
        reason = error_of(daemon.user("127.0.1.0/24"), script, target=target)
    assert ("127.0.0.1 is not allowed" in reason, heard) == (True, [])


def test_the_liveness_probe_cannot_stray(user, outsider):
    probe = f'network alive():\n    send b"x" to "{outsider}"\n    expect any\n'
    with peer(lambda *_: None) as silent:
        script = f'{probe}test t():\n    send b"x"\n    expect any within 100ms\n'
        assert "not allowed" in error_of(user, script, target=silent)


def test_two_networks_reach_each_other_but_no_other_local_port(daemon):
    user = daemon.user("127.0.1.0/24")
    [row] = user.rows(tests=["stenning.transmitter"], against="stenning.receiver")
    assert row["verdict"] == "pass"
    with echo() as (local, heard):
        script = f'test t():\n    send b"x" to "{local}"\n'
        assert "not allowed" in error_of(user, script, against="stenning.receiver")
    assert heard == []


@pytest.mark.parametrize(
    "options",
    ["broadcast=True", 'interface="lo"', 'tun="none0"', 'bind="127.0.0.2:0"', "bind=1023"],
)
def test_ports_are_plain_and_on_allowed_addresses(user, target, options):
    script = f'test t():\n    port p({options})\n    send b"x" on p\n'
    assert "not allowed" in error_of(user, script, target=target)


def test_listening_needs_an_allowed_address(user):
    for host in ("127.0.0.2", "0.0.0.0"):
        assert user.offer(listen=f"{host}:{free_port()}").status_code == 403


def test_no_program_is_started_and_no_file_is_touched(user, target):
    made = Path("made").resolve()
    for fields in ({"listen": free_port(), "spawn": f"touch {made}"}, {"out": str(made)}):
        assert "not allowed" in user.offer(**fields).json()["detail"]
    assert "not allowed" in user.offer(capture="a.pcap").json()["detail"]
    for statement in ('write_file("a", b"x")', 'x = read_file("a")'):
        assert "not allowed" in error_of(user, f"test t():\n    {statement}\n", target=target)
    assert not made.exists()


def test_nothing_is_read_or_written_outside_the_shipped_files(user, target):
    secret = Path(write("secret.atn", f"const SECRET = 1\n{PING}")).resolve()
    format = Path(write("secret.yaml", "format: s\nmessages:\n  M:\n    a: u8\n")).resolve()
    climb = "../" * 12 + str(secret).lstrip("/")
    attempts = [
        *(
            {"files": {"my.atn": PING, name: ""}}
            for name in (str(secret), climb, "a\\b.atn", "x.sh")
        ),
        *({"tests": [name]} for name in (str(secret), climb, str(secret.parent))),
        {"tests": ["secret"], "paths": [str(secret.parent)]},
        {"target": None, "against": str(secret)},
        {"script": f"from {climb.removesuffix('.atn')} import SECRET\n{PING}"},
        {"script": f"from {str(secret)[:-4].replace('/', '.')} import SECRET\n{PING}"},
        {"script": f'format "{format}"\n{PING}'},
        {"files": {"my.atn": f"format f\n{PING}", "f.yaml": f"format: f\nextends: {format}\n"}},
    ]
    for attempt in attempts:
        assert user.offer(**{"target": target} | attempt).status_code == 422, attempt
    assert secret.read_text().startswith("const SECRET")


def test_an_oversized_request_is_refused(daemon, user):
    body = b" " * (REQUEST_BYTES + 1)
    assert user.post("/api/runs", content=body).status_code == 413
    assert user.put("/api/specs/big", content=iter([body[:100], body[100:]])).status_code == 413
    assert Client(daemon.url, None).post("/login", content=body[:100_000]).status_code == 413


GREEDY = """
test busy():
    while True:
        x = len([i for i in range(50000)])
        wait 1us
test patient():
    limit 100h
    wait 99h
test hungry():
    x = []
    while True:
        x += [bytes(90_000_000) + b"x"]
        wait 1us
test wordy():
    for i in range(45):
        send bytes(60000)
    wait 5s
"""


def test_a_greedy_run_is_stopped_and_others_go_on(strict, target):
    admin = strict.admin
    with echo("127.0.2.1") as (a, _), echo("127.0.2.2") as (b, _):
        asked = {
            "time limit of 8 s": ("patient", a),
            "CPU time": ("busy", b),
            "memory": ("hungry", b),
            "trace passed its limit": ("wordy", b),
        }
        ids = {
            cause: admin.submit(GREEDY, include=[test], target=host)
            for cause, (test, host) in asked.items()
        }
        assert admin.rows(target=target)[0]["verdict"] == "pass"
        for cause, id in ids.items():
            run = admin.ended(id)
            reasons = [row["reason"] for row in run["result"]["tests"] if row["verdict"] == "error"]
            assert (run["exit_status"], cause in str(reasons)) == (2, True), run["result"]
            assert cause in admin.get(f"/api/runs/{id}/files/diagnostics.txt").text
            assert admin.get(f"/runs/{id}/report").status_code == 200


def test_a_loop_without_a_wait_is_an_error(user, target):
    assert "my.atn:2" in error_of(
        user, "test t():\n    while True:\n        pass_ = 1\n", target=target
    )


def test_a_constant_that_eats_memory_is_refused_when_it_is_checked(user, target):
    constants = "".join(f"const A{i} = bytes(200_000_000)\n" for i in range(10))
    uses = ", ".join(f"len(A{i})" for i in range(10))
    response = user.offer(
        f"{constants}test t():\n    each x in [{uses}]\n    pass\n", target=target
    )
    assert (response.status_code, "memory" in response.text) == (422, True)


def test_packets_are_paced(strict):
    with echo() as (address, _):
        script = write(
            "my.atn", "test t():\n    for i in range(100):\n        send b'x'\n    expect any\n"
        )
        assert (
            strict.admin.protest("submit", script, "--target", address, "--out", "o").returncode
            == 0
        )
    # Fifty may go at once, and the next fifty take a second.
    assert trace("o", "recv")[0]["t"] > 0.9


def test_text_from_a_script_cannot_drive_the_terminal(user, target):
    script = write("my.atn", 'test t():\n    note "\\x1b[2J"\n    fail "\\x1b]0;x\\x07\\x00"\n')
    done = user.protest("submit", script, "--target", target)
    assert (done.returncode, "\x1b" in done.stdout, "\\x1b" in done.stdout) == (1, False, True)
