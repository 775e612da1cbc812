"""Measures what many callers at once can make a server do or hold: guards that run, and bodies that stall."""

import argparse
import json
import socket
import sys
import tempfile
import urllib.request
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from compare import mcp
from load import LOAD_CORE, SERVER_CORE, checked_size, peak_mebibytes, running

LISTINGS, TOOLS, READERS, UPLOADERS = 20, 200, 500, 300
UPLOAD_BYTES = 4_000_000
EXPORT = mcp("tools/call", {"name": "export", "arguments": {}}, ('"isError":false', 1))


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


def stalled_uploader(url: str) -> socket.socket:
    """A connection that has sent all of a large request but its last byte."""
    uploader = socket.create_connection(("127.0.0.1", int(url.rsplit(":", 1)[1])), timeout=30)
    uploader.sendall(replace(EXPORT, body=" " * UPLOAD_BYTES).as_post()[:-1])
    return uploader


def peak_with(stall: Callable[[str], socket.socket], count: int, pid: int, url: str) -> float:
    """An ordinary client makes a large call after every tenth stalled one, and the script stops if that fails."""
    with ExitStack() as stalled:
        for number in range(1, count + 1):
            stalled.enter_context(stall(url))
            if number % 10 == 0 and checked_size(url, replace(EXPORT, body=f"{EXPORT.body:1000000}")) < 2_000_000:
                sys.exit(f"{url} cut the large result")
        return peak_mebibytes(pid)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", type=Path, required=True, help="the folder of the release builds")
    programs = parser.parse_args().programs
    cores = f"{SERVER_CORE},{LOAD_CORE}"
    server = [str(programs / "bench-server"), "throughline-crowded", str(TOOLS)]

    with ExitStack() as stack:
        _, upstream = stack.enter_context(running(server, cores))
        guards = most_guards(upstream)
        print(f"\nMost guards at once in {LISTINGS} listings of {TOOLS} tools: {guards}")

        document = Path(stack.enter_context(tempfile.TemporaryDirectory())) / "export.json"
        paths = {"/export": {"get": {"operationId": "export", "responses": {"200": {"description": "Much."}}}}}
        document.write_text(json.dumps({"openapi": "3.1.0", "info": {"title": "Export"}, "paths": paths}))
        program = [str(programs / "throughline"), "serve", "--openapi", str(document), "--base-url", upstream]
        program.append("--compact=false")
        servers = {"The program": [*program, "--listen", "127.0.0.1:{port}"], "The library, under axum::serve": server}
        print(f"\n| Peak, MiB | {READERS} stalled readers | {UPLOADERS} stalled uploads |")
        print("| --- | ---: | ---: |")
        for name, command in servers.items():
            peaks = []
            for stall, count in [(stalled_reader, READERS), (stalled_uploader, UPLOADERS)]:
                with running(command, cores) as (pid, url):
                    peaks.append(peak_with(stall, count, pid, url))
            print("| {} | {:,.0f} | {:,.0f} |".format(name, *peaks))


if __name__ == "__main__":
    main()
