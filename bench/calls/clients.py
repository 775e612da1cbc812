"""One client for each interface. It sends a request at a time, and reads what the server spent on them."""

import json
import os
import resource
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

from load import SERVER_CORE, cpu_nanoseconds, running

MODERN, LEGACY = "2026-07-28", "2025-11-25"
META = {
    "io.modelcontextprotocol/protocolVersion": MODERN,
    "io.modelcontextprotocol/clientCapabilities": {
        "elicitation": {"form": {}},
        "extensions": {"io.modelcontextprotocol/tasks": {}},
    },
}

Object = dict[str, Any]


@dataclass(frozen=True)
class Setup:
    """What a server is started with."""

    programs: Path
    document: Path
    api: str
    flags: tuple[str, ...] = ()
    variables: dict[str, str] = field(default_factory=dict)
    token: str = "member"

    def program(self, *command: str) -> list[str]:
        source = ["--openapi", str(self.document), "--base-url", self.api]
        return [str(self.programs / "throughline"), *command, *source, *self.flags]


@dataclass(frozen=True)
class Client:
    send: Callable[[str, Object], bytes]
    spent_nanoseconds: Callable[[], int]
    pid: int = 0

    def ask(self, method: str, params: Object, proof: str) -> bytes:
        answer = self.send(method, params)
        if proof.encode() not in answer or b'"isError":true' in answer:
            sys.exit(f"{method} {str(params)[:200]} gave a wrong answer: {answer[:600]!r}")
        return answer

    def call(self, name: str, arguments: Object, proof: str) -> bytes:
        return self.ask("tools/call", {"name": name, "arguments": arguments}, proof)

    def milliseconds(self, work: Callable[[], object], seconds: float = 0.1) -> float:
        """The server's CPU time for doing `work` once, as the mean of all that fit into `seconds`."""
        before, end, count = self.spent_nanoseconds(), time.monotonic() + seconds, 0
        while count == 0 or time.monotonic() < end:
            work()
            count += 1
        return (self.spent_nanoseconds() - before) / count / 1e6


def message(method: str, params: Object, revision: str) -> bytes:
    params = {**params, "_meta": META} if revision == MODERN else params
    return json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}, separators=(",", ":")).encode()


@contextmanager
def over_http(command: list[str], setup: Setup, revision: str) -> Iterator[Client]:
    with running(command, SERVER_CORE, setup.variables) as (pid, url):
        connection = HTTPConnection(url.removeprefix("http://"), timeout=60)

        def send(method: str, params: Object) -> bytes:
            headers = {
                "Content-Type": "application/json",
                "Accept": "application/json, text/event-stream",
                "Authorization": f"Bearer {setup.token}",
                "MCP-Protocol-Version": revision,
                "Mcp-Method": method,
            }
            for key in params.keys() & {"name", "uri", "taskId"}:
                headers["Mcp-Name"] = params[key]
            connection.request("POST", "/mcp", message(method, params, revision), headers)
            return connection.getresponse().read()

        yield Client(send, lambda: cpu_nanoseconds(pid), pid)


@contextmanager
def http(setup: Setup, revision: str = MODERN) -> Iterator[Client]:
    with over_http(setup.program("serve", "--listen", "127.0.0.1:{port}"), setup, revision) as client:
        yield client


@contextmanager
def library(setup: Setup) -> Iterator[Client]:
    command = [str(setup.programs / "bench-server"), "throughline-document", str(setup.document), *setup.flags]
    with over_http(command, setup, MODERN) as client:
        yield client


@contextmanager
def stdio(setup: Setup) -> Iterator[Client]:
    command = ["taskset", "--cpu-list", SERVER_CORE, *setup.program("serve", "--stdio")]
    pipe, environment = subprocess.PIPE, {**os.environ, "RUST_LOG": "warn", **setup.variables}
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, env=environment) as server:

        def send(method: str, params: Object) -> bytes:
            assert server.stdin and server.stdout
            server.stdin.write(message(method, params, MODERN) + b"\n")
            server.stdin.flush()
            return server.stdout.readline()

        yield Client(send, lambda: cpu_nanoseconds(server.pid), server.pid)


def children_nanoseconds() -> int:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return int((usage.ru_utime + usage.ru_stime) * 1e9)


@contextmanager
def terminal(setup: Setup) -> Iterator[Client]:
    """Each request is a command, so its cost includes the start."""

    def send(method: str, params: Object) -> bytes:
        if method == "tools/list":
            command = setup.program("tools", "--json")
        elif params["name"] == "search_tools":
            command = setup.program("search", params["arguments"]["query"])
        else:
            budget = [] if "--compact=false" in setup.flags else ["--compact"]
            command = setup.program("call", params["name"], "-", "--json", "--yes", *budget)
        arguments = json.dumps(params.get("arguments")).encode()
        return subprocess.run(command, input=arguments, capture_output=True, check=False).stdout

    yield Client(send, children_nanoseconds)
