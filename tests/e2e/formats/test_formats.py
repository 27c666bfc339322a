"""Each sample is the state and journal of a released format, and is never recorded again."""

import json
import shutil
import subprocess

import pytest

from .sample import CHANGES, HERE, TABLES, sample_agent, shown


def as_of_then(now, then):
    """`now` without the fields that were added later."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {key: as_of_then(now[key], then[key]) for key in then if key in now}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return list(map(as_of_then, now, then))
    return now


@pytest.mark.parametrize("sink", ["warehouse", "local"])
@pytest.mark.parametrize("kind", ["mysql", "postgres"])
@pytest.mark.parametrize("version", [1])
def test_a_released_format_opens_and_goes_on(request, lab, tmp_path, version, kind, sink):
    source = request.getfixturevalue("source" if kind == "mysql" else "pgsource")
    source.reset()
    agent = sample_agent(lab, source, sink == "warehouse")
    shutil.unpack_archive(HERE / f"{version}-{kind}-{sink}.tar.xz", tmp_path)
    shutil.copytree(tmp_path / "journal", agent.journal)
    if agent.with_warehouse:
        restore = [lab.postgres.bin / "pg_restore", "--exit-on-error", "-d", agent.warehouse]
        subprocess.run([*restore, tmp_path / "warehouse.dump"], check=True)
    then = json.loads((tmp_path / "shown.json").read_text())
    assert as_of_then(shown(agent), then) == then

    # This is another server, so the stream goes on through a gap.
    source.sql(*TABLES, *CHANGES, "INSERT INTO app.people (id, address) VALUES (2, 'hidden')")
    agent.catch_up()
    assert agent.table("app.people")["copies"] == 2
    events = agent.events("--from", str(then["events"][-1]["version"] + 1), "--table", "app.people")
    assert {"id": 2, "facts": None} in [event["after"] for event in events]
    if agent.with_warehouse:
        agent.call("verify")
        assert agent.value("SELECT count(*) FROM app.people WHERE id = 1") == 2
