"""Measures `search_tools` on one OpenAPI document: its CPU time, and how often it finds what labelled queries ask for."""

import argparse
import json
import re
import statistics
import subprocess
import urllib.request
from pathlib import Path

from compare import mcp
from load import SERVER_CORE, Work, measure, running

TIMED_QUERIES = ["list issues", "who is allowed to push to the main branch of my repository"]


def search(query: str) -> Work:
    return mcp("tools/call", {"name": "search_tools", "arguments": {"query": query}}, ('"isError":false', 1))


def hits(url: str, query: str) -> list[str]:
    work = search(query)
    request = urllib.request.Request(url + work.path, (work.body or "").encode(), work.headers)
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=30) as response:
        return [hit["name"] for hit in json.load(response)["result"]["structuredContent"]["tools"]]


def report_quality(url: str, table: str, queries: Path) -> None:
    routes = dict(re.findall(r"^(\S+) +([A-Z]+ /\S*)", table, re.MULTILINE))
    ranks = []
    for query in json.loads(queries.read_text())["queries"]:
        are_right = [routes[name] in query["operations"] for name in hits(url, query["query"])]
        ranks.append(are_right.index(True) if any(are_right) else None)
    first = statistics.mean(rank == 0 for rank in ranks)
    in_five = statistics.mean(rank is not None and rank < 5 for rank in ranks)
    print(f"Of {len(ranks)} queries, a right tool is first for {first:.2f}, and in the first five for {in_five:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="a release build of the program")
    parser.add_argument("document")
    parser.add_argument("--queries", type=Path, help="labelled queries for that document")
    options = parser.parse_args()
    # Nothing is called, so the address needs no server.
    source = ["--openapi", options.document, "--base-url", "http://127.0.0.1:9", "--compact"]
    with running([options.program, "serve", *source, "--listen", "127.0.0.1:{port}"], SERVER_CORE) as (pid, url):
        if options.queries:
            table = subprocess.run([options.program, "tools", *source], check=True, capture_output=True, text=True)
            report_quality(url, table.stdout, options.queries)
        for query in TIMED_QUERIES:
            times = [measure(pid, url, search(query), 2).cpu_microseconds / 1000 for _ in range(3)]
            print(f"{statistics.median(times):.2f} ms of CPU for: {query}")


if __name__ == "__main__":
    main()
