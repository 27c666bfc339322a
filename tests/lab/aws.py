"""SNS and SQS on loopback: moto's server, and a mock that fails as a test tells it to."""

from __future__ import annotations

import base64
import hashlib
import hmac
import json
import re
import subprocess
import threading
import urllib.parse
import urllib.request
from collections.abc import Callable
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path
from typing import Any

import msgpack

from . import installs
from .support import free_port, last_lines, plain_environment, spawn, until
from .webhook import Reply, Request, Server

ACCOUNT, REGION = "123456789012", "us-east-1"
# No test may find this machine's own keys, or ask for a role.
ISOLATED = {
    "AWS_ACCESS_KEY_ID": "",
    "AWS_SECRET_ACCESS_KEY": "",
    "AWS_SESSION_TOKEN": "",
    "AWS_PROFILE": "",
    "AWS_CONFIG_FILE": "/dev/null",
    "AWS_SHARED_CREDENTIALS_FILE": "/dev/null",
    "AWS_EC2_METADATA_DISABLED": "true",
    "no_proxy": "*",
}
ALLOWED_TEXT = re.compile("[\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]+")


def arn(service: str, name: str) -> str:
    return f"arn:aws:{service}:{REGION}:{ACCOUNT}:{name}"


def environment(key_id: str, secret: str) -> dict[str, str]:
    return {**ISOLATED, "AWS_ACCESS_KEY_ID": key_id, "AWS_SECRET_ACCESS_KEY": secret}


def output(name: str, url: str, endpoint: str, settings: str = "") -> str:
    """One member of `outputs`."""
    return f'{{ name = "{name}"; url = "{url}"; endpoint = "{endpoint}"; {settings} }}'


@dataclass
class Message:
    body: str
    attributes: dict[str, str]
    group: str | None
    deduplication: str | None

    @property
    def event(self) -> dict[str, Any]:
        if self.attributes["format"] == "msgpack":
            return msgpack.unpackb(base64.b64decode(self.body, validate=True))
        return json.loads(self.body)

    @property
    def size(self) -> int:
        texts = [self.body, *(f"{name}String{value}" for name, value in self.attributes.items())]
        return sum(len(text.encode()) for text in texts)


def _values(attributes: dict[str, dict[str, str]]) -> dict[str, str]:
    return {name: attribute["StringValue"] for name, attribute in attributes.items()}


class Moto:
    """moto's server. Its helpers work only while it does not check signatures."""

    def __init__(self, log: Path) -> None:
        port = free_port()
        self.url, self._log = f"http://127.0.0.1:{port}", log
        self.env = environment("testing", "testing")
        self._opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        command = [installs.moto_python(), "-m", "moto.server", "-H", "127.0.0.1", "-p", str(port)]
        with log.open("a") as file:
            env = {**plain_environment(), **self.env, "PYTHONPATH": ""}
            del env["AWS_PROFILE"]  # boto3 would look for one with an empty name
            self._process = spawn(command, env=env, stdout=file, stderr=subprocess.STDOUT)

    def _post(self, path: str, body: str, headers: dict[str, str]) -> str:
        request = urllib.request.Request(self.url + path, body.encode(), headers)
        with self._opener.open(request, timeout=60) as reply:
            return reply.read().decode()

    def _call(self, service: str, body: str, headers: dict[str, str]) -> str:
        scope = f"testing/20300101/{REGION}/{service}/aws4_request"
        unsigned = f"AWS4-HMAC-SHA256 Credential={scope}, SignedHeaders=host, Signature=0"
        return self._post("/", body, {"Authorization": unsigned, **headers})

    def _query(self, service: str, action: str, **fields: str) -> dict[str, str]:
        """The reply's innermost elements."""
        reply = self._call(service, urllib.parse.urlencode({"Action": action, **fields}), {})
        return dict(re.findall(r"<(\w+)>([^<]*)</", reply))

    def _sqs(self, action: str, **fields: object) -> dict[str, Any]:
        headers = {"Content-Type": "application/x-amz-json-1.0"}
        headers["X-Amz-Target"] = f"AmazonSQS.{action}"
        return json.loads(self._call("sqs", json.dumps(fields), headers) or "{}")

    def queue(self, name: str, **attributes: str) -> str:
        fifo = {"FifoQueue": "true"} if name.endswith(".fifo") else {}
        self._sqs("CreateQueue", QueueName=name, Attributes={**fifo, **attributes})
        return arn("sqs", name)

    def topic(self, name: str, filters: dict[str, dict[str, list[str]]]) -> str:
        """A topic, and a queue for each filter policy, which gets its messages as they are."""

        def listed(**attributes: str) -> dict[str, str]:
            return {
                f"Attributes.entry.{number}.{part}": text
                for number, pair in enumerate(attributes.items(), 1)
                for part, text in zip(("key", "value"), pair, strict=True)
            }

        fifo = listed(FifoTopic="true") if name.endswith(".fifo") else {}
        self._query("sns", "CreateTopic", Name=name, **fifo)
        for queue, policy in filters.items():
            ends = {"TopicArn": arn("sns", name), "Protocol": "sqs", "Endpoint": self.queue(queue)}
            attributes = listed(RawMessageDelivery="true", FilterPolicy=json.dumps(policy))
            self._query("sns", "Subscribe", **ends, **attributes)
        return arn("sns", name)

    def user(self, name: str, *actions: str) -> dict[str, str]:
        """The environment of a new user who may do only these."""
        statement = {"Effect": "Allow", "Action": actions, "Resource": "*"}
        policy = json.dumps({"Version": "2012-10-17", "Statement": [statement]})
        self._query("iam", "CreateUser", UserName=name)
        self._query("iam", "PutUserPolicy", UserName=name, PolicyName=name, PolicyDocument=policy)
        key = self._query("iam", "CreateAccessKey", UserName=name)
        return environment(key["AccessKeyId"], key["SecretAccessKey"])

    def check_signatures(self, on: bool) -> None:
        self._post("/moto-api/reset-auth", "0" if on else "inf", {"Content-Type": "text/plain"})

    def drain(self, queue: str) -> list[Message]:
        """Receive and delete all that the queue holds."""
        url, messages = f"{self.url}/{ACCOUNT}/{queue}", []
        every = {"MessageAttributeNames": ["All"], "AttributeNames": ["All"]}
        while got := self._sqs("ReceiveMessage", QueueUrl=url, MaxNumberOfMessages=10, **every).get(
            "Messages"
        ):
            for one in got:
                ids = map(one["Attributes"].get, ("MessageGroupId", "MessageDeduplicationId"))
                messages.append(Message(one["Body"], _values(one["MessageAttributes"]), *ids))
            done = [{"Id": str(i), "ReceiptHandle": m["ReceiptHandle"]} for i, m in enumerate(got)]
            self._sqs("DeleteMessageBatch", QueueUrl=url, Entries=done)
        return messages

    def _silence(self) -> str | None:
        assert self._process.poll() is None, last_lines(self._log)
        try:
            self.check_signatures(False)
        except OSError as reason:
            return f"moto does not answer: {reason}"
        return None

    def __enter__(self) -> Moto:
        until(self._silence)
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        self._process.wait()


def _signer(request: Request, service: str, secrets: dict[str, str]) -> str | None:
    """The key id of a request whose Signature Version 4 is right."""
    fields = dict(re.findall(r"(\w+)=([^, ]+)", request.headers["Authorization"]))
    key_id, day, *_ = fields["Credential"].split("/")
    names = fields["SignedHeaders"].split(";")
    needed = {name.lower() for name in request.headers if name.lower().startswith("x-amz-")}
    lines = [f"{name}:{request.headers[name]}" for name in sorted({*names, *needed, "host"})]
    payload = hashlib.sha256(request.body).hexdigest()
    canonical = "\n".join(["POST", request.path, "", *lines, "", ";".join(names), payload])
    scope = [day, REGION, service, "aws4_request"]
    digest = hashlib.sha256(canonical.encode()).hexdigest()
    text = "\n".join(["AWS4-HMAC-SHA256", request.headers["X-Amz-Date"], "/".join(scope), digest])
    key = f"AWS4{secrets.get(key_id)}".encode()
    for part in [*scope, text]:
        key = hmac.digest(key, part.encode(), "sha256")
    return key_id if key.hex() == fields["Signature"] else None


def _sns_batch(body: bytes) -> dict[str, Message]:
    form, batch = dict(urllib.parse.parse_qsl(body.decode())), {}
    while (at := f"PublishBatchRequestEntries.member.{len(batch) + 1}") + ".Id" in form:
        attributes = {
            value: form[key.removesuffix("Name") + "Value.StringValue"]
            for key, value in form.items()
            if key.startswith(at + ".") and key.endswith(".Name")
        }
        ids = form.get(f"{at}.MessageGroupId"), form.get(f"{at}.MessageDeduplicationId")
        batch[form[f"{at}.Id"]] = Message(form[f"{at}.Message"], attributes, *ids)
    return batch


def _sqs_batch(body: bytes) -> dict[str, Message]:
    return {
        entry["Id"]: Message(
            entry["MessageBody"],
            _values(entry["MessageAttributes"]),
            entry.get("MessageGroupId"),
            entry.get("MessageDeduplicationId"),
        )
        for entry in json.loads(body)["Entries"]
    }


def _xml(fields: dict[str, object]) -> str:
    return "".join(
        f"<{name}>{json.dumps(value) if isinstance(value, bool) else value}</{name}>"
        for name, value in fields.items()
    )


class FakeAws(Server):
    """One topic or queue, of any name, that keeps AWS's limits and checks signatures.

    `refuse(key_id, token)` may give a status and a code for a whole request, and `fail(message)` a
    code and whether it is the sender's fault for one entry. The first may be called concurrently.
    """

    def __init__(self, service: str) -> None:
        super().__init__()
        self.service, self.max_bytes = service, 256 * 1024
        self.secrets = {"AKIDLAB": "lab/s3cr3t+key"}
        self.env = environment("AKIDLAB", self.secrets["AKIDLAB"])
        self.messages: list[Message] = []
        self.batch_sizes: list[int] = []
        self.refuse: Callable[[str, str | None], tuple[int, str] | None] = lambda *_: None
        self.fail: Callable[[Message], tuple[str, bool] | None] = lambda _: None
        self._lock = threading.Lock()

    def output(self, name: str, settings: str = "", resource: str = "changes") -> str:
        return output(name, arn(self.service, resource), self.url, settings)

    @property
    def events(self) -> list[dict[str, Any]]:
        return [message.event for message in self.messages]

    def _error(self, status: int, code: str, request: Request) -> Reply:
        said = f"as for {request.headers['X-Amz-Security-Token']}"  # AWS too may quote it
        if self.service == "sqs":
            return Reply(
                status, json.dumps({"__type": f"com.amazonaws.sqs#{code}", "message": said})
            )
        error = _xml({"Type": "Sender", "Code": code, "Message": said})
        return Reply(status, _xml({"ErrorResponse": _xml({"Error": error})}))

    def answer(self, request: Request) -> Reply:
        if not (key_id := _signer(request, self.service, self.secrets)):
            return self._error(HTTPStatus.FORBIDDEN, "SignatureDoesNotMatch", request)
        if refusal := self.refuse(key_id, request.headers["X-Amz-Security-Token"]):
            return self._error(*refusal, request)
        batch = (_sns_batch if self.service == "sns" else _sqs_batch)(request.body)
        if not 1 <= len(batch) <= 10:
            return self._error(HTTPStatus.BAD_REQUEST, "TooManyEntriesInBatchRequest", request)
        if sum(message.size for message in batch.values()) > self.max_bytes:
            return self._error(HTTPStatus.BAD_REQUEST, "BatchRequestTooLong", request)
        lists: dict[str, list[dict[str, object]]] = {"Failed": [], "Successful": []}
        with self._lock:
            self.batch_sizes.append(len(batch))
            for entry, message in batch.items():
                legal = all(
                    map(ALLOWED_TEXT.fullmatch, [message.body, *message.attributes.values()])
                )
                if fault := self.fail(message) if legal else ("InvalidMessageContents", True):
                    lists["Failed"].append({"Code": fault[0], "SenderFault": fault[1], "Id": entry})
                else:
                    self.messages.append(message)
                    lists["Successful"].append({"MessageId": len(self.messages), "Id": entry})
        if self.service == "sqs":
            return Reply(HTTPStatus.OK, json.dumps(lists))
        members = {k: "".join(_xml({"member": _xml(m)}) for m in v) for k, v in lists.items()}
        return Reply(HTTPStatus.OK, _xml({"PublishBatchResult": _xml(members)}))
