"""Measures what many callers at once can make a server do or hold: guards that run, and unread answers."""

import argparse
import json
import socket
import sys
import tempfile
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

from compare import mcp
from load import LOAD_CORE, SERVER_CORE, checked_size, running

LISTINGS, TOOLS, READERS = 20, 200, 500
# The default `unread_time`, and a margin for the last timers.
RELEASE_SECONDS = 30 + 10
EXPORT = mcp("tools/call", {"name": "export", "arguments": {}}, ('"isError":false', 1))


def resident_mebibytes(pid: int) -> float:
    return int(Path(f"/proc/{pid}/status").read_text().split("VmRSS:")[1].split()[0]) / 1024


def most_guards(url: str) -> int:
    listing = mcp("tools/list", {}, ("inputSchema", TOOLS + 1))
    with ThreadPoolExecutor(LISTINGS) as pool:
        list(pool.map(lambda _: checked_size(url, listing), range(LISTINGS * 3)))
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"{url}/most-guards", timeout=30) as answer:
        return int(answer.read())


def stalled_reader(url: str) -> socket.socket:
    """A connection that has called the large tool, and has read only the answer's status line."""
    reader = socket.socket()
    reader.settimeout(30)
    # With these small, the kernel takes little of the answer, and the rest stays with the server.
    reader.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    reader.setsockopt(socket.IPPROTO_TCP, socket.TCP_MAXSEG, 1400)
    reader.connect(("127.0.0.1", int(url.rsplit(":", 1)[1])))
    reader.sendall(EXPORT.as_post())
    if (status := reader.recv(12)) != b"HTTP/1.1 200":
        sys.exit(f"{url} answered {status!r}")
    return reader


def memory_with_stalled_readers(pid: int, url: str) -> tuple[float, float, float]:
    if checked_size(url, EXPORT) < 2_000_000:
        sys.exit(f"{url} cut the large result")
    before = resident_mebibytes(pid)
    with ExitStack() as readers:
        for _ in range(READERS):
            readers.enter_context(stalled_reader(url))
        stalled = resident_mebibytes(pid)
        time.sleep(RELEASE_SECONDS)
        return before, stalled, resident_mebibytes(pid)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", type=Path, required=True, help="the folder of the release builds")
    programs = parser.parse_args().programs
    cores = f"{SERVER_CORE},{LOAD_CORE}"
    server = [str(programs / "bench-server"), "throughline-crowded", str(TOOLS)]

    with ExitStack() as stack:
        _, upstream = stack.enter_context(running(server, cores))
        guards = most_guards(upstream)
        print(f"\nMost guards at once in {LISTINGS} listings of {TOOLS} tools: {guards} (target: at most 64)")

        document = Path(stack.enter_context(tempfile.TemporaryDirectory())) / "export.json"
        paths = {"/export": {"get": {"operationId": "export", "responses": {"200": {"description": "Much."}}}}}
        document.write_text(json.dumps({"openapi": "3.1.0", "info": {"title": "Export"}, "paths": paths}))
        program = [str(programs / "throughline"), "serve", "--openapi", str(document), "--base-url", upstream]
        program.append("--compact=false")
        servers = {"The program": [*program, "--listen", "127.0.0.1:{port}"], "The library, under axum::serve": server}
        print(f"\n| {READERS} stalled readers, MiB | Before | Stalled | After `unread_time` |")
        print("| --- | ---: | ---: | ---: |")
        for name, command in servers.items():
            with running(command, cores) as (pid, url):
                print("| {} | {:,.0f} | {:,.0f} | {:,.0f} |".format(name, *memory_with_stalled_readers(pid, url)))


if __name__ == "__main__":
    main()
