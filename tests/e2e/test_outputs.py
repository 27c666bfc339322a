"""What each output is sent, and how it gets over outages: here through webhooks."""

import signal

from lab import free_port, until
from lab.journal import JournalAgent
from lab.webhook import SECRET, Receiver, Reply, Webhook

CUSTOMERS = """CREATE TABLE app.customers (
    id INT PRIMARY KEY, email VARCHAR(50), credit_score INT, country CHAR(2))"""


def outputs(*groups):
    return f"outputs = ({', '.join(groups)});"


def await_events(receiver, count):
    until(lambda: len(receiver.events) < count and f"only {receiver.events}")


def changes(events):
    return [(event["op"], event["before"], event["after"]) for event in events]


def test_each_output_gets_its_own_view_through_renames_restarts_and_replays(lab, source):
    source.sql(CUSTOMERS)
    source.sql("CREATE TABLE app.orders (id INT PRIMARY KEY)")
    source.sql("INSERT INTO app.customers VALUES (1, 'a@x', 987654, 'DE')")
    source.sql("INSERT INTO app.orders VALUES (1)")
    with Receiver() as crm, Receiver() as everything:
        rules = """tables = "app.c*"; copied_rows = false; where = "country = 'DE'";
            rules = ({ table = "app.customers"; exclude = [ "credit_score" ];
                       mask = { email = "null"; }; });"""
        settings = outputs(crm.output("crm", rules), everything.output("all"))
        agent = JournalAgent(lab, source, settings=settings)
        agent.catch_up()
        assert crm.events == []

        source.sql("INSERT INTO app.customers VALUES (2, 'b@x', 987654, 'FR')")
        source.sql("UPDATE app.customers SET country = 'DE' WHERE id = 2")
        source.sql("ALTER TABLE app.customers CHANGE credit_score rating INT")
        source.sql("ALTER TABLE app.customers RENAME TO app.clients")
        agent.catch_up()
        source.sql("UPDATE app.clients SET country = 'FR' WHERE id = 1")
        agent.catch_up()

        one, two = ({"id": key, "email": None, "country": "DE"} for key in (1, 2))
        rows = [event for event in crm.events if event["op"] in "rcud"]
        assert changes(rows) == [("u", None, two), ("d", one, None)]
        assert rows[1]["table"] == "app.clients"
        assert everything.events == agent.events()

        sent, crm.events = crm.events, []
        assert agent.result("replay", "crm", "--from", "start")["repeated"] > 0
        agent.catch_up()
        assert crm.events == sent
        crm.events = []
        agent.call("replay", "crm", "--from", str(rows[1]["version"]))
        agent.catch_up()
        assert crm.events == rows[1:]
        bodies = b"".join(request.body for request in crm.requests)
        assert not any(word in bodies for word in (b"987654", b"credit", b"rating", b"@x"))
    assert 'Did you mean "crm"' in agent.run("replay", "cmr", "--from", "start", expect=2).stderr


def test_an_outputs_rules_apply_to_what_the_streams_have_left(lab, source):
    source.sql(CUSTOMERS)
    source.sql("INSERT INTO app.customers VALUES (1, 'ann@example', 987654, 'DE')")
    with Receiver() as crm:
        settings = 'rules = ({ table = "app.customers"; exclude = "email"; });'
        settings += outputs(crm.output("crm", 'exclude = "credit_score";'))
        agent = JournalAgent(lab, source, settings=settings, with_warehouse=False)
        agent.catch_up()
    assert changes(crm.events) == [("r", None, {"id": 1, "country": "DE"})]
    files = [path for path in agent.journal.rglob("*") if path.is_file()]
    assert files
    assert not any(b"ann@example" in path.read_bytes() for path in files)


def test_a_rule_follows_a_table_through_renames_that_cost_a_copy(lab, source):
    source.sql(CUSTOMERS)
    source.sql("INSERT INTO app.customers VALUES (1, 'a@x', 987654, 'DE')")
    with Receiver() as crm:
        rules = 'rules = ({ table = "app.customers"; exclude = [ "credit_score" ]; });'
        agent = JournalAgent(
            lab, source, settings=outputs(crm.output("crm", rules)), with_warehouse=False
        )
        agent.catch_up()
        source.sql("CREATE TABLE app.fresh LIKE app.customers")
        source.sql("RENAME TABLE app.customers TO app.old, app.fresh TO app.customers")
        source.sql("ALTER TABLE app.old MODIFY id CHAR(5), RENAME TO app.older")
        agent.catch_up()
        assert changes(e for e in crm.events if e["table"] == "app.older" and e["op"] == "r") == [
            ("r", None, {"id": "1", "email": "a@x", "country": "DE"})
        ]

        source.sql("ALTER TABLE app.older CHANGE credit_score rating CHAR(9)")
        stderr = agent.run("run", "--until-caught-up", expect=1).stderr
        assert 'names column "credit_score"' in stderr
        assert not any(b"987654" in request.body for request in crm.requests)


def test_a_rename_that_a_rule_cannot_follow_stops_the_output(lab, source):
    source.sql(CUSTOMERS)
    source.sql("INSERT INTO app.customers VALUES (1, 'a@x', 987654, 'DE')")
    agent = JournalAgent(lab, source, with_warehouse=False)
    agent.catch_up()
    source.sql("ALTER TABLE app.customers RENAME TO app.clients")
    with Receiver() as crm:

        def guard(*tables):
            rules = (f'{{ table = "app.{table}"; exclude = "credit_score"; }}' for table in tables)
            agent.configure(settings=outputs(crm.output("crm", f"rules = ({', '.join(rules)});")))

        guard("clients")
        assert "may be app.clients" in agent.run("run", "--until-caught-up", expect=1).stderr
        guard("clients", "customers")
        agent.catch_up()

        source.sql("CREATE TABLE app.fresh LIKE app.clients")
        source.sql("RENAME TABLE app.clients TO app.old, app.fresh TO app.clients")
        source.sql("FLUSH BINARY LOGS")
        source.purge()
        assert "app.old: it may be" in agent.run("run", "--until-caught-up", expect=1).stderr
        guard("clients", "customers", "old")
        agent.catch_up()
    row = {"id": 1, "email": "a@x", "country": "DE"}
    copied = [(event["table"], event["after"]) for event in crm.events if event["op"] == "r"]
    assert copied == [("app.customers", row), ("app.old", row)]


def test_a_dead_output_delays_nobody_and_catches_up_while_the_stream_is_paused(lab, source):
    source.sql("CREATE TABLE app.t (id INT PRIMARY KEY, n INT)")
    source.sql("INSERT INTO app.t VALUES (1, 0)")
    with Receiver() as healthy, Receiver(*[Reply(401)] * 1000) as dead, Webhook() as hook:
        settings = outputs(healthy.output("healthy"), dead.output("dead"))
        settings += f'notify = {{ url = "{hook.url}"; after = "0s"; }};'
        agent = JournalAgent(lab, source, settings=settings)
        agent.start()
        agent.wait()
        for _ in range(20):
            source.sql("UPDATE app.t SET n = n + 1")
        agent.wait()
        assert agent.value("SELECT n FROM app.t") == 20
        await_events(healthy, 21)
        hook.wait_for(1)
        assert (hook.accepted[0]["event"], hook.accepted[0]["output"]) == ("output_stalled", "dead")

        agent.call("pause")
        dead.replies.clear()
        await_events(dead, 21)
        assert [event["after"]["n"] for event in dead.events] == list(range(21))
        agent.wait_for_output("output dead delivers again")

        agent.call("replay", "healthy", "--from", str(healthy.events[19]["version"]))
        await_events(healthy, 23)
        assert healthy.events[21:] == healthy.events[19:21]

        with Receiver() as added:
            agent.configure(settings=outputs(added.output("added")))
            agent.require_alive().send_signal(signal.SIGHUP)
            await_events(added, 21)
            agent.stop()
    assert agent.output().count("output dead:") == len(hook.accepted) == 1
    assert SECRET not in agent.output()


def test_a_misspelt_rule_sends_nothing(lab, source):
    source.sql(CUSTOMERS)
    source.sql("INSERT INTO app.customers VALUES (1, 'a@x', 987654, 'DE')")
    with Receiver() as crm:

        def ruled(table, column):
            rules = f'rules = ({{ table = "{table}"; exclude = [ "{column}" ]; }});'
            return outputs(crm.output("crm", rules))

        agent = JournalAgent(lab, source, with_warehouse=False)
        agent.configure(settings=ruled("app.customers", "credit_scor"))
        assert 'names column "credit_scor"' in agent.call("check-my-server", expect=3)
        assert "giving up on output crm" in agent.run("run", "--until-caught-up", expect=1).stderr
        assert len(agent.events()) == 1

        agent.configure(settings=ruled("app.custmers", "credit_score"))
        assert "would fit app.customers" in agent.run("run", expect=3).stderr
        assert crm.requests == []

        agent.configure(settings=ruled("app.customers", "credit_score"))
        agent.catch_up()
        assert changes(crm.events) == [("r", None, {"id": 1, "email": "a@x", "country": "DE"})]


def test_a_large_event_holds_its_output_or_is_sent_as_its_key(lab, source):
    source.sql("CREATE TABLE app.t (id INT PRIMARY KEY, note TEXT)")
    source.sql("INSERT INTO app.t VALUES (1, ''), (2, REPEAT('x', 2000)), (3, '')")
    with Receiver() as receiver:
        limit = 'max_event_size = "1kB";'
        settings = outputs(receiver.output("o", limit))
        agent = JournalAgent(lab, source, settings=settings, with_warehouse=False)
        assert "max_event_size is 1024" in agent.run("run", "--until-caught-up", expect=1).stderr
        assert len(receiver.events) == 1

        agent.configure(settings=outputs(receiver.output("o", limit + 'oversize = "key_only";')))
        agent.catch_up()
        assert [(event["after"], event.get("oversize")) for event in receiver.events] == [
            ({"id": 1, "note": ""}, None),
            ({"id": 2}, True),
            ({"id": 3, "note": ""}, None),
        ]


def test_outputs_are_checked_but_a_dead_one_stops_no_run(lab, source):
    source.sql("CREATE TABLE app.t (id INT PRIMARY KEY)")
    dead = f'{{ name = "dead"; url = "http://127.0.0.1:{free_port()}/"; tables = "app.nothing"; }}'
    agent = JournalAgent(lab, source, settings=outputs(dead), with_warehouse=False)
    checks = agent.result("check-my-server", expect=3)["checks"]
    statuses = sorted(check["status"] for check in checks if check["name"] == "output dead")
    assert statuses == ["fail", "warn", "warn"]
    agent.catch_up()

    kafka = '{ name = "k"; url = "kafka://127.0.0.1:1"; properties = [ "lingering=1" ]; }'
    agent.configure(settings=outputs(kafka))
    for command in ("check-config", "check-my-server", "run"):
        assert 'output "k"' in agent.run(command, expect=2).stderr
