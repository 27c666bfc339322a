"""What `status`, `diagnose`, the metrics and the page say of the journal and its outputs."""

import json
import platform
import subprocess

from lab import installs, until
from lab.browser import Browser
from lab.journal import JournalAgent
from lab.monitor import Monitor
from lab.sample import TABLE, fill, write
from lab.webhook import Webhook


def outputs(agent):
    return {output["name"]: output for output in agent.status()["outputs"]}


def diagnose(agent, check):
    def finding():
        return json.loads(agent.run("diagnose", "--json").stdout)

    until(lambda: (found := finding())["check"] != check and found)
    return finding()


def look_at_the_page(monitor, folder):
    """It leaves screenshots in pytest's --basetemp. Ubuntu has Chromium only as a snap."""
    if platform.freedesktop_os_release()["ID"] == "ubuntu":
        return
    with Browser(folder / "profile") as browser:
        browser.open(monitor.url)
        browser.wait_for("#diagnosis", 'waits for output "crm"')
        browser.wait_for("#delivery .error", "400")
        assert browser.texts("#delivery .name") == ["search", "crm"]
        assert browser.texts("#delivery .pill") == ["full", "delivering", "failing"]
        for width, scheme in ((390, "dark"), (1200, "light")):
            browser.emulate(width, scheme)
            browser.screenshot(folder / f"full-{scheme}.png")
            assert browser.evaluate("document.documentElement.scrollWidth") <= width


def test_a_dead_output_shows_everywhere_until_it_is_back(lab, source, tmp_path):
    source.sql(TABLE)
    monitor = Monitor()
    with Webhook() as search, Webhook(*[400] * 1000) as crm:
        settings = f"""{monitor.setting} outputs = ( {{ name = "search"; url = "{search.url}"; }},
                                                     {{ name = "crm"; url = "{crm.url}"; }} );"""
        agent = JournalAgent(lab, source, settings=settings, journal_settings='max_size = "1MB";')
        agent.start()
        agent.wait()
        write(source, -1, -2)
        agent.wait()
        until(lambda: (now := outputs(agent))["search"]["pending_events"] and now)
        found = diagnose(agent, "output")
        assert (found["summary"], found["tables"]) == ('Output "crm" cannot deliver.', [])
        dead = outputs(agent)["crm"]
        assert (dead["state"], dead["pending_events"]) == ("failing", 2)
        assert dead["error"] in found["detail"]
        assert dead["error"] in agent.call("status")
        assert outputs(agent)["search"]["lag_seconds"] == 0
        monitor.wait_for("tailrace_output_lag_seconds", 0.01, output="crm")

        fill(source)
        monitor.wait_for("tailrace_journal_full")
        assert '"crm"' in diagnose(agent, "journal_full")["summary"]
        assert agent.status()["journal"]["full"]
        assert monitor.metric("tailrace_output_up", output="crm") == 0
        assert monitor.metric("tailrace_output_up", output="search") == 1
        check = [installs.promtool(), "check", "metrics"]
        subprocess.run(check, input=monitor.ask("/metrics").text, text=True, check=True)
        look_at_the_page(monitor, tmp_path)

        agent.stop()
        crm.statuses.clear()
        agent.catch_up()
        assert [
            (output["state"], output["pending_events"], output["lag_seconds"])
            for output in outputs(agent).values()
        ] == [("stopped", 0, 0)] * 2
        assert not agent.status()["journal"]["full"]

        agent.with_journal = False
        agent.configure(settings="")
        write(source, -3)
        agent.catch_up()
        assert (agent.status()["journal"], agent.status()["outputs"]) == (None, [])
