"""The commands, as a user or a script meets them."""

import fcntl
import json
import os
import pty
import re
import signal
import socket
import stat
import struct
import subprocess
import termios

import pytest

from lab import free_port, require_equal, until
from lab.proxy import Proxy
from lab.sample import copies

COMMANDS = [
    "init",
    "check-config",
    "check-my-server",
    "run",
    "wait",
    "status",
    "diagnose",
    "verify",
    "replay",
    "resnapshot",
    "pause",
    "resume",
    "drop-stream",
    "cleanup",
    "forget",
    "tail",
]
SECRET = "hunter2"


@pytest.fixture
def nowhere():
    """A loopback port that is ours and refuses connections."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", free_port()))
        yield f"127.0.0.1:{held.getsockname()[1]}"


@pytest.fixture
def flags(nowhere):
    return [
        f"--source=mysql://cdc:{SECRET}@{nowhere}",
        f"--warehouse=postgresql://loader:{SECRET}@{nowhere}/dw",
        "--tables=app.*",
    ]


@pytest.fixture
def shop(source):
    source.sql(
        "CREATE TABLE app.orders (id INT PRIMARY KEY, note TEXT)",
        "CREATE TABLE app.`odd, name.x` (id INT PRIMARY KEY)",
        "INSERT INTO app.orders VALUES (1, 'a')",
    )
    return source


def in_force(lab, *words, **options):
    return json.loads(lab.run("check-config", "--json", *words, expect=0, **options).stdout)


def test_help_and_version(lab):
    overview = lab.run("--help", expect=0).stdout
    assert re.findall(r"^  ([a-z-]+)  ", overview.split("Options:")[0], re.M) == COMMANDS
    bare = lab.run(expect=2)
    assert (bare.stdout, bare.stderr) == ("", overview)
    assert re.match(r"tailrace \d+\.\d+\.\d+\n", lab.run("--version", expect=0).stdout)


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_has_examples(lab, command):
    text = lab.run(command, "--help", expect=0).stdout
    assert f"Examples:\n  tailrace {command}" in text
    assert lab.run("help", command, expect=0).stdout == text


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["stauts"], 'Did you mean "status"'),
        (["run", "--until"], 'Did you mean "--until-caught-up"'),
        (["run", f"--sorce=mysql://u:{SECRET}@h"], 'Did you mean "--source"'),
        (["run", f"mysql://u:{SECRET}@h"], "takes no argument"),
        (["status", "--timeout", "1s"], "status does not take --timeout"),
        (["status", "--stream"], "--stream needs a value"),
        (["status", "--json=yes"], "--json takes no value"),
        (["wait", "--timeout", "30"], "is not a duration"),
        (["run", "--tables", "b.*"], "given twice"),
        (["resnapshot"], "either table names or --all"),
        (["resnapshot", "app.t", "--all"], "either table names or --all"),
    ],
)
def test_bad_usage_exits_2(lab, flags, words, said):
    done = lab.run(*flags, *words, expect=2)
    assert said in done.stderr
    assert SECRET not in done.stderr
    assert done.stdout == ""


def test_flags_win_over_variables_and_variables_over_the_file(lab, flags, tmp_path):
    file = tmp_path / "a.conf"
    file.write_text('stream = "file";')
    env = {"TAILRACE_CONFIG": str(file), "TAILRACE_STREAM": ""}
    assert in_force(lab, *flags, env=env)["stream"] == "file"
    env["TAILRACE_STREAM"] = "variable"
    assert in_force(lab, *flags, env=env)["stream"] == "variable"
    assert in_force(lab, *flags, "--stream", "flag", env=env)["stream"] == "flag"


@pytest.mark.parametrize(
    ("contents", "said"),
    [
        (b'\n\nstraem = "a";', r'a\.conf:3: unknown setting "straem"\n.*"stream"'),
        ('stream = "a";'.encode("utf-16"), "Save it as UTF-8"),
        ("\nstream = \u201ca\u201d;".encode(), r"a\.conf:2: .*\n.*curly quote"),
        ("stream\u00a0= 1;".encode(), "no-break space"),
        (b"#" * 2_000_000, "limit of 1MB"),
        (b"a = " + b"(" * 500_000, r"a\.conf:1: "),
        (b"".join(b"a%d=1;" % n for n in range(90_000)), "more than 20000 settings"),
        (b'spill_dir = "a.conf";', r"a\.conf:1: spill_dir: .*Not a directory"),
    ],
    ids=["unknown", "utf-16", "curly", "nbsp", "oversize", "deep", "wide", "spill_dir"],
)
def test_a_bad_file_exits_2(lab, flags, tmp_path, contents, said):
    (tmp_path / "a.conf").write_bytes(contents)
    assert re.search(said, lab.run("run", *flags, "-c", tmp_path / "a.conf", expect=2).stderr)


def test_what_is_missing_is_named(lab, flags, tmp_path):
    assert "Is a directory" in lab.run("run", "-c", tmp_path, expect=2).stderr
    assert "No such file" in lab.run("run", "-c", tmp_path / "absent", expect=2).stderr
    assert "TAILRACE_TABLES" in lab.run("run", *flags[:2], expect=2).stderr


def test_init_writes_a_private_file_once(lab, flags, tmp_path):
    file = tmp_path / "tailrace.conf"
    lab.run("init", *flags, cwd=tmp_path, expect=0)
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    assert in_force(lab, "-c", file) == in_force(lab, *flags)
    written = file.read_text()
    assert "already exists" in lab.run("init", "-c", file, expect=2).stderr
    assert file.read_text() == written
    lab.run("init", tmp_path / "plain.conf", expect=0)
    assert in_force(lab, "-c", tmp_path / "plain.conf")["tables"] == ["shop.*"]


@pytest.mark.parametrize(
    ("words", "status"),
    [
        (["check-config"], 0),
        (["check-my-server"], 3),
        (["status"], 1),
        (["resnapshot", "--all"], 1),
        (["wait", "--timeout=0s"], 3),
    ],
)
def test_no_password_is_printed_while_the_servers_are_away(lab, flags, words, status):
    for form in ([], ["--json"]):
        done = lab.run(*words, *form, *flags, expect=status)
        assert SECRET not in done.stdout + done.stderr


def test_a_password_file_is_found_beside_the_settings(shop, new_agent):
    agent = new_agent(
        source=shop.url.replace(":secret-pw", ""), source_settings='password_file = "mysql.pw";'
    )
    assert "source.password_file" in agent.run("check-my-server", expect=2).stderr
    assert agent.status()["state"] == "stopped"
    (agent.config.parent / "mysql.pw").write_bytes(b"secret-pw\r\n")
    agent.call("check-my-server")


def test_check_my_server_needs_only_the_source(lab, shop):
    report = json.loads(lab.run("check-my-server", "--json", "--source", shop.url, expect=0).stdout)
    assert report["ok"]
    assert {tuple(check) for check in report["checks"]} == {("name", "status", "detail", "fix")}


def test_run_refuses_while_a_check_fails(shop, agent):
    shop.sql("SET GLOBAL binlog_format = 'STATEMENT'")
    assert re.search(r"FAIL .*\n +fix: .*binlog_format", agent.call("check-my-server", expect=3))
    refused = agent.run("run", expect=3)
    assert "binlog_format" in refused.stderr
    assert refused.stdout == ""
    assert agent.tables() == []


@pytest.mark.parametrize(("words", "status"), [([], 0), (["--until-caught-up"], 1)])
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_ends_the_wait_for_a_server(new_agent, nowhere, words, status, number):
    agent = new_agent(source=f"mysql://cdc@{nowhere}")
    agent.start(*words)
    agent.wait_for_output("waiting until the servers")
    agent.process.send_signal(number)
    assert agent.process.wait(30) == status


def test_status_through_a_streams_life(lab, shop, agent):
    never_run = {"state": "stopped", "position": None, "lag_seconds": None, "tables": []}
    assert agent.status().items() >= {"stream": agent.stream, **never_run}.items()
    shop.sql("CREATE TABLE app.`a\nb\x1b[2J` (id INT PRIMARY KEY)")
    agent.start()
    agent.wait()
    assert agent.status()["state"] == "running"
    agent.stop()
    until(lambda: agent.status()["state"] != "stopped")

    words = ["status", "--warehouse", agent.warehouse, "--stream", agent.stream]
    status = json.loads(lab.run(*words, "--json", expect=0).stdout)
    assert status["position"]
    assert status["lag_seconds"] >= 0
    assert [(t["name"], t["state"], t["copies"], t["error"]) for t in status["tables"]] == [
        (name, "streaming", 1, None)
        for name in ("app.a\nb\x1b[2J", "app.odd, name.x", "app.orders")
    ]
    assert "app.a\\x0ab\\x1b[2J\n" in lab.run(*words, expect=0).stdout


def test_wait_says_what_is_missing_and_returns_once_it_is_there(lab, shop, agent, new_agent):
    assert "has not started" in agent.run("wait", "--timeout", "1s", expect=3).stderr
    agent.catch_up()
    agent.call("wait", "--timeout", "20s")

    shop.sql("INSERT INTO app.orders VALUES (2, 'b')")
    done = agent.run("wait", "--timeout", "1s", "--json", expect=3)
    assert re.search("behind the source.*No agent is running", done.stderr, re.S)
    assert json.loads(done.stdout)["timed_out"]

    waiting = lab.spawn("wait", "--timeout", "60s", "-c", agent.config)
    agent.start()
    assert waiting.wait(90) == 0
    assert agent.value("SELECT count(*) FROM app.orders") == 2


def test_wait_holds_out_for_a_table_that_the_stream_lacks(shop, new_agent):
    agent = new_agent("app.orders")
    agent.catch_up()
    done = agent.run("wait", "--timeout", "2s", "--tables", "app.*", expect=3)
    assert "has not taken up app.odd, name.x" in done.stderr


def test_wait_is_not_fooled_by_a_reset_binlog(shop, agent):
    agent.catch_up()
    shop.sql("RESET BINARY LOGS AND GTIDS" if shop.version >= (8, 2) else "RESET MASTER")
    shop.sql("INSERT INTO app.orders VALUES (2, 'b')")
    agent.call("wait", "--timeout", "1s", expect=3)
    agent.start()
    agent.wait()
    assert agent.value("SELECT count(*) FROM app.orders") == 2


@pytest.mark.parametrize("which", ["source", "warehouse"])
def test_wait_times_out_on_a_silent_server(shop, postgres, new_agent, which):
    with Proxy(shop.port if which == "source" else postgres.port) as proxy:
        agent = new_agent(source=proxy.reroute(shop.url), source_settings='timeout = "1h";')
        proxy.stall_after(0)
        words = ["--warehouse", proxy.reroute(agent.warehouse), "--timeout", "1s"]
        assert "does not answer" in agent.run("wait", *words, expect=3, seconds=20).stderr


def test_a_failed_table_is_reported_by_run_wait_and_status(shop, agent):
    agent.sql("CREATE SCHEMA app AUTHORIZATION loader; CREATE TABLE app.orders (mine int)")
    agent.call("run", "--until-caught-up", expect=3)
    done = agent.run("wait", "--json", expect=3)
    assert "app.orders has failed" in done.stderr
    assert json.loads(done.stdout)["failed_tables"] == ["app.orders"]
    assert agent.table("app.orders")["error"] in agent.call("status")
    assert agent.table("app.odd, name.x")["state"] == "streaming"


def test_resnapshot_with_the_agent_down_and_up(shop, agent):
    assert "never run" in agent.run("resnapshot", "--all", expect=2).stderr
    agent.catch_up()
    refused = agent.run("resnapshot", "app.odd, name.x", "order", expect=2)
    assert 'Did you mean "app.orders"' in refused.stderr
    assert {table["state"] for table in agent.tables()} == {"streaming"}

    shop.sql("SET sql_log_bin = 0", "UPDATE app.orders SET note = 'unlogged'")
    assert agent.result("resnapshot", "app.ord*")["tables"] == ["app.orders"]
    assert "copy of app.orders" in agent.run("wait", "--timeout", "1s", expect=3).stderr
    agent.start()
    agent.wait()
    assert agent.value("SELECT note FROM app.orders") == "unlogged"
    assert copies(agent) == {"app.odd, name.x": 1, "app.orders": 2}

    agent.call("resnapshot", "--all")
    agent.wait()
    assert copies(agent) == {"app.odd, name.x": 2, "app.orders": 3}
    require_equal(shop, agent)


def test_a_terminal_gets_a_progress_bar_that_fits(lab, shop, new_agent):
    rows = "(2, REPEAT('x', 60000)), (3, REPEAT('y', 60000))"
    shop.sql(
        "SET sql_log_bin = 0", f"INSERT INTO app.orders VALUES {rows}"
    )  # Only the copy stalls.
    screen, terminal = pty.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 24, 40, 0, 0))
    os.set_blocking(screen, False)
    with Proxy(shop.port) as proxy, open(screen, "rb", 0) as reader, open(terminal, "wb") as stderr:
        agent = new_agent("app.orders", source=proxy.reroute(shop.url))
        proxy.stall_after(100_000)
        words = ["run", "--until-caught-up", "-c", agent.config]
        process = lab.spawn(*words, env={"TERM": "xterm"}, stderr=stderr, stdout=subprocess.DEVNULL)
        shown = bytearray()

        def bars():
            shown.extend(reader.read() or b"")
            return re.findall(rb"\[[#.]+\] \d+%[^\r]*", shown)

        until(lambda: not bars() and f"no bar in {shown}")
        proxy.resume()
        until(lambda: bars() and process.poll() is None)
        assert process.returncode == 0
        assert max(map(len, bars())) < 40
        assert not re.search(rb"%[^\r\n]*$", shown)
