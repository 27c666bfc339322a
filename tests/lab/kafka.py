"""A throwaway Kafka broker, from Maven Central's artifacts. kcat reads its topics."""

import io
import json
import shutil
import socket
import struct
import subprocess
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from . import installs
from .support import Failure, free_port, last_lines, spawn, until

VERSION = "3.9.1"
POM = Path(__file__).with_name("kafka.pom.xml")
USER, PASSWORD = "cdc", "kafka-s3cret"
PARTITIONS = 3
JVM = ["-Xmx256m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData"]
CREATE_TOPICS = 19


def jars() -> Path:
    """The folder of the broker's jars, fetched if need be."""
    if not all(map(shutil.which, ["java", "mvn", "kcat"])):
        raise installs.Unavailable("Cannot find java, mvn and kcat, which ./dev test installs.")
    with installs.cache_entry(f"kafka-{VERSION}") as folder:
        if not (folder / "complete").exists():
            print(f"Fetching Kafka {VERSION} into {folder}", file=sys.stderr)
            installs.maven_jars(POM, folder, f"kafka={VERSION}")
            (folder / "complete").touch()
        return folder


@dataclass
class Record:
    partition: int
    key: bytes | None
    value: bytes | None
    headers: dict[str, str]

    def json(self) -> Any:
        return json.loads(self.value or "null")


class Kafka:
    """One KRaft node that creates topics of PARTITIONS partitions. Use it in a `with`.

    `url` is plain. With `secure`, `secure_url` takes USER and PASSWORD by SASL PLAIN over TLS,
    and shows `certificate`.
    """

    def __init__(self, home: Path, *, secure: bool = False) -> None:
        self.class_path = f"{jars()}/*"
        self.home, self.log, self.certificate = home, home / "log", home / "certificate.pem"
        self.port, secure_port, controller_port = free_port(), free_port(), free_port()
        self.address = f"127.0.0.1:{self.port}"
        self.url, self.secure_url = f"kafka://{self.address}", f"kafka://127.0.0.1:{secure_port}"
        listeners = f"PLAINTEXT://{self.address}" + f",SASL_SSL://127.0.0.1:{secure_port}" * secure
        (home / "data").mkdir(parents=True)
        # This spares a run of the storage tool, which takes as long as the broker's start.
        identity = {"version": 1, "node.id": 1, "cluster.id": "dGFpbHJhY2UtbGFiLTAwMQ"}
        write_properties(home / "data/meta.properties", identity)
        settings = {
            "process.roles": "broker,controller",
            "node.id": 1,
            "controller.quorum.voters": f"1@127.0.0.1:{controller_port}",
            "controller.listener.names": "CONTROLLER",
            "listeners": f"{listeners},CONTROLLER://127.0.0.1:{controller_port}",
            "advertised.listeners": listeners,
            "listener.security.protocol.map": (
                "PLAINTEXT:PLAINTEXT,SASL_SSL:SASL_SSL,CONTROLLER:PLAINTEXT"
            ),
            "log.dirs": home / "data",
            "num.partitions": PARTITIONS,
            "log.cleaner.enable": "false",
            "log.index.size.max.bytes": 65536,
            # After a kill, the new process waits for the old one's session to end.
            "broker.heartbeat.interval.ms": 200,
            "broker.session.timeout.ms": 3000,
            **(self._secure() if secure else {}),
        }
        write_properties(home / "server.properties", settings)
        self.start()

    def _secure(self) -> dict[str, object]:
        key, store = self.home / "key.pem", self.home / "store.pem"
        request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
        names = ["-subj", "/CN=127.0.0.1", "-addext", "subjectAltName=IP:127.0.0.1"]
        files = ["-keyout", str(key), "-out", str(self.certificate)]
        subprocess.run([*request.split(), *names, *files], check=True, capture_output=True)
        store.write_text(key.read_text() + self.certificate.read_text())
        return {
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": store,
            "sasl.enabled.mechanisms": "PLAIN",
            "listener.name.sasl_ssl.plain.sasl.jaas.config": (
                "org.apache.kafka.common.security.plain.PlainLoginModule required "
                f'user_{USER}="{PASSWORD}";'
            ),
        }

    def start(self) -> None:
        """Start, and wait until it serves."""
        command = ["java", *JVM, "-cp", self.class_path, "kafka.Kafka", "server.properties"]
        with self.log.open("w") as log:
            self.process = spawn(command, cwd=self.home, stdout=log, stderr=log)

        def down() -> object:
            if self.process.poll() is not None:
                raise Failure(f"Kafka did not start:\n{last_lines(self.log)}")
            started = "Kafka Server started" in self.log.read_text()
            return not started and f"Kafka starts:\n{last_lines(self.log)}"

        until(down, 180)

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def create(self, topic: str, settings: Mapping[str, str]) -> None:
        """Make a topic with its own settings, by version 2 of the CreateTopics request."""

        def text(value: str) -> bytes:
            return struct.pack(">h", len(value)) + value.encode()

        request = struct.pack(">hhi", CREATE_TOPICS, 2, 1) + text("lab") + struct.pack(">i", 1)
        request += text(topic) + struct.pack(">ihii", PARTITIONS, 1, 0, len(settings))
        request += b"".join(text(name) + text(value) for name, value in settings.items())
        request += struct.pack(">i?", 60000, False)
        with socket.create_connection(("127.0.0.1", self.port), 60) as link:
            link.sendall(struct.pack(">i", len(request)) + request)
            with link.makefile("rb") as stream:
                reply = stream.read(int.from_bytes(stream.read(4), "big"))
        if (outcome := reply.partition(text(topic))[2])[:2] != b"\0\0":
            raise Failure(f"cannot create {topic}: {outcome!r}")

    def _kcat(self, *words: str) -> subprocess.CompletedProcess[bytes]:
        command = ["kcat", "-q", "-b", self.address, *words]
        return subprocess.run(command, capture_output=True, timeout=120, check=False)

    def topics(self) -> set[str]:
        return {topic["topic"] for topic in json.loads(self._kcat("-L", "-J").stdout)["topics"]}

    def read(self, topic: str) -> list[Record]:
        """All of a topic, in order within each partition; nothing if it is not there yet."""
        layout = r"%p %K %S %h\n%k%s"
        done = self._kcat("-C", "-e", "-t", topic, "-X", "fetch.wait.max.ms=10", "-f", layout)
        if done.returncode and b"Unknown topic" not in done.stderr:
            raise Failure(f"cannot read {topic}: {done.stderr.decode()}")
        stream, records = io.BytesIO(done.stdout), []
        while line := stream.readline().decode():
            partition, *sizes, headers = line.removesuffix("\n").split(" ", 3)
            key, value = (None if size == "-1" else stream.read(int(size)) for size in sizes)
            pairs = (header.partition("=")[::2] for header in headers.split(","))
            records.append(Record(int(partition), key, value, dict(pairs)))
        return records

    def __enter__(self) -> "Kafka":
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()
        shutil.rmtree(self.home, ignore_errors=True)


def write_properties(file: Path, settings: Mapping[str, object]) -> None:
    file.write_text("".join(f"{name}={value}\n" for name, value in settings.items()))
