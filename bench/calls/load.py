"""Starts one server on loopback, loads it with wrk, and reads what that cost from /proc."""

import json
import os
import socket
import subprocess
import sys
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

CONNECTIONS = 32
SERVER_CORE, LOAD_CORE = (str(core) for core in sorted(os.sched_getaffinity(0))[:2])


@dataclass(frozen=True)
class Work:
    path: str
    headers: dict[str, str]
    body: str | None
    # A right answer holds this text this many times: twice where it is both text and structured.
    proof: tuple[str, int]

    def as_post(self) -> bytes:
        headers = {**self.headers, "Host": "localhost", "Content-Length": len(self.body or "")}
        lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        return f"POST {self.path} HTTP/1.1\r\n{lines}\r\n{self.body}".encode()


@dataclass(frozen=True)
class Figures:
    cpu_microseconds: float
    p50_milliseconds: float
    p99_milliseconds: float
    mebibytes: float


@contextmanager
def running(command: list[str], cores: str, variables: dict[str, str] | None = None) -> Iterator[tuple[int, str]]:
    """The server's process id and URL. `{port}` in the command is the port, which is also in PORT."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = ["taskset", "--cpu-list", cores, *(word.replace("{port}", str(port)) for word in command)]
    environment = {**os.environ, "HOST": "127.0.0.1", "PORT": str(port), "RUST_LOG": "warn", **(variables or {})}
    server = subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        for _ in range(1200):
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0 or server.poll() is not None:
                    break
            time.sleep(0.05)
        if server.poll() is not None:
            sys.exit(f"`{' '.join(command)}` stopped; run it to see why")
        yield server.pid, f"http://127.0.0.1:{port}"
    finally:
        server.kill()
        server.wait()


def cpu_nanoseconds(pid: int) -> int:
    """The clock of another process, as `clock_getcpuclockid` names it. It counts threads that have ended too."""
    return time.clock_gettime_ns(~pid << 3 | 2)


def peak_mebibytes(pid: int) -> float:
    return int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0]) / 1024


def checked_size(url: str, work: Work) -> int:
    request = urllib.request.Request(url + work.path, work.body.encode() if work.body else None, work.headers)
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=30) as response:
        answer: bytes = response.read()
    text, count = work.proof
    if answer.count(text.encode()) != count:
        sys.exit(f"{url}{work.path} gave a wrong answer: {answer[:400]!r}")
    return len(answer)


def wrk(url: str, work: Work, seconds: int) -> dict[str, int]:
    headers = [word for name, value in work.headers.items() for word in ("--header", f"{name}: {value}")]
    options = ["--threads", "1", "--connections", str(CONNECTIONS), "--duration", str(seconds), "--timeout", "30"]
    script = ["--script", str(Path(__file__).with_name("load.lua"))]
    request = ["POST", work.body] if work.body else ["GET"]
    command = ["taskset", "--cpu-list", LOAD_CORE, "wrk", *options, *headers, *script, url + work.path, "--", *request]
    output = subprocess.run(command, check=True, capture_output=True, text=True, timeout=seconds + 60).stdout
    summary: dict[str, int] = json.loads(output.splitlines()[-1])
    return summary


def measure(pid: int, url: str, work: Work, seconds: int) -> Figures:
    size = checked_size(url, work)
    before = cpu_nanoseconds(pid)
    summary = wrk(url, work, seconds)
    spent = cpu_nanoseconds(pid) - before
    # Its answer comes after those that wrk left running, which would otherwise slow the next server.
    checked_size(url, work)
    # A tool error has status 200, but not the size of a right answer.
    if summary["errors"] or summary["bytes"] < size * summary["requests"] or not summary["requests"]:
        sys.exit(f"{url}{work.path} failed under load: {summary}")
    cpu = spent / summary["requests"] / 1000
    return Figures(cpu, summary["p50"] / 1000, summary["p99"] / 1000, peak_mebibytes(pid))
