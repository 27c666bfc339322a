"""The webhook output."""

import base64

from lab.journal import JournalAgent
from lab.webhook import SECRET, Receiver, Reply

KEY = bytes(range(32))


def test_signed_batches_arrive_in_order_through_failures(lab, source, tmp_path):
    secret = tmp_path / "secret"
    secret.touch(0o600)
    secret.write_text(f"whsec_{base64.b64encode(KEY).decode()}\n")
    rows = ",".join(f"({i}, 'é')" for i in range(600))
    source.sql(
        "CREATE TABLE app.t (id INT PRIMARY KEY, v TEXT)", f"INSERT INTO app.t VALUES {rows}"
    )
    with Receiver(Reply(503), None, Reply(429), key=KEY) as signed, Receiver() as packed:
        packed.max_bytes = 20_000
        members = [
            signed.output("signed", f'secret_file = "{secret}";'),
            packed.output("packed", 'format = "msgpack";'),
        ]
        settings = f"outputs = ({', '.join(members)});"
        env = {"no_proxy": "*"}
        agent = JournalAgent(lab, source, settings=settings, with_warehouse=False, env=env)
        checks = agent.result("check-my-server")["checks"]
        assert [c["status"] for c in checks if c["name"] == "output signed"] == ["pass"]
        assert not signed.requests
        agent.catch_up()
        ids = [request.headers["webhook-id"] for request in signed.requests]
        assert len(set(ids[:4])) == 1
        assert len(set(ids)) == len(ids) - 3 > 1
        assert signed.requests[0].headers["tailrace-stream"] == agent.stream
        assert "webhook-signature" not in packed.requests[0].headers

        signed.key = b"another"
        packed.replies = [Reply(307, headers={"Location": "/moved"})]
        source.sql("UPDATE app.t SET v = 'new' WHERE id < 5")
        agent.start()
        agent.wait_for_output("HTTP status 401.*secret_file")
        agent.wait_for_output("Redirects are not followed")
        agent.stop()
        signed.key = KEY
        agent.catch_up()
    assert signed.events == agent.events()
    assert [event["id"] for event in packed.events] == [event["id"] for event in signed.events]
    assert {request.path for request in packed.requests} == {f"/events/{SECRET}"}
    assert SECRET not in agent.output()
