"""Measures whether the poll of a task costs more in a large catalogue."""

import argparse
import json
import tempfile
import urllib.request
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from statistics import median

from compare import mcp
from load import LOAD_CORE, SERVER_CORE, Work, measure, running

SIZES, ROUNDS, SECONDS = (10, 10_000), 5, 2


def with_tasks(method: str, params: dict[str, object], proof: tuple[str, int]) -> Work:
    work = mcp(method, params, proof)
    message = json.loads(work.body or "")
    capabilities: dict[str, object] = {"extensions": {"io.modelcontextprotocol/tasks": {}}}
    message["params"]["_meta"]["io.modelcontextprotocol/clientCapabilities"] = capabilities
    headers = {**work.headers, "Mcp-Name": str(params.get("name", params.get("taskId")))}
    return replace(work, headers=headers, body=json.dumps(message))


def document(tools: int) -> str:
    paths: dict[str, object] = {f"/things/{n}": {"get": {"operationId": f"thing{n}"}} for n in range(tools - 2)}
    paths["/jobs"] = {"post": {"operationId": "start", "x-mcp": {"task": "readJob"}}}
    paths["/jobs/{id}"] = {"get": {"operationId": "readJob"}}
    return json.dumps({"openapi": "3.1.0", "paths": paths})


def poll_of_a_new_task(url: str) -> Work:
    start = with_tasks("tools/call", {"name": "start"}, ("taskId", 1))
    request = urllib.request.Request(url + start.path, (start.body or "").encode(), start.headers)
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=30) as answer:
        task = json.load(answer)["result"]["taskId"]
    return with_tasks("tasks/get", {"taskId": task}, ('"status":"working"', 1))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", type=Path, required=True, help="the folder of the release builds")
    programs = parser.parse_args().programs
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        _, api = stack.enter_context(running([str(programs / "bench-server"), "axum-jobs"], LOAD_CORE))
        servers = []
        for size in SIZES:
            (file := folder / f"{size}.json").write_text(document(size))
            program = [str(programs / "throughline"), "serve", "--openapi", str(file), "--base-url", api]
            pid, url = stack.enter_context(running([*program, "--listen", "127.0.0.1:{port}"], SERVER_CORE))
            servers.append((pid, url, poll_of_a_new_task(url)))
        rounds = [[measure(*server, SECONDS).cpu_microseconds for server in servers] for _ in range(ROUNDS)]
    few, many = (median(costs) for costs in zip(*rounds, strict=True))
    ratio = median(large / small for small, large in rounds)
    print(f"\nA poll takes {few:.1f} µs among {SIZES[0]} tools, and {many:.1f} µs among {SIZES[1]:,}: {ratio:.2f}")


if __name__ == "__main__":
    main()
