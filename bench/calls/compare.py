"""Measures each way of serving one API in interleaved rounds, and prints the medians and their ratios."""

import argparse
import json
import statistics
import sys
from contextlib import ExitStack
from dataclasses import astuple, replace
from pathlib import Path

from load import LOAD_CORE, SERVER_CORE, Figures, Work, measure, running
from team import Team, team

HERE = Path(__file__).parent
REVISION = "2026-07-28"


def mcp(method: str, params: dict[str, object], proof: tuple[str, int]) -> Work:
    meta = {
        "io.modelcontextprotocol/protocolVersion": REVISION,
        "io.modelcontextprotocol/clientInfo": {"name": "bench", "version": "1"},
        "io.modelcontextprotocol/clientCapabilities": {},
    }
    headers = {
        "Content-Type": "application/json",
        "Accept": "application/json, text/event-stream",
        "Authorization": "Bearer member",
        "MCP-Protocol-Version": REVISION,
        "Mcp-Method": method,
    }
    if "name" in params:
        headers["Mcp-Name"] = str(params["name"])
    message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": {**params, "_meta": meta}}
    return Work("/mcp", headers, json.dumps(message, separators=(",", ":")), proof)


SMALL_GET = Work("/items/123", {"Authorization": "Bearer member"}, None, ("Item number 123", 1))
LARGE_GET = Work("/items", {"Authorization": "Bearer member"}, None, ("Item number", 500))
SMALL_CALL = mcp("tools/call", {"name": "get_item", "arguments": {"id": 123}}, ("Item number 123", 2))
LARGE_CALL = mcp("tools/call", {"name": "list_items", "arguments": {}}, ("Item number", 1000))
NARROWED_CALL = mcp(
    "tools/call", {"name": "list_items", "arguments": {"_fields": ["items.id", "items.name"]}}, ("Item number", 1000)
)
SHORTENED_CALL = replace(LARGE_CALL, proof=("The result was shortened", 2))

# What is compared, the two rows whose CPU is divided, and a factor.
RATIOS = [
    ("Small call, to rmcp", "Throughline, small", "rmcp, small", 1),
    ("Small call on the rmcp layer, to rmcp", "Throughline on rmcp, small", "rmcp, small", 1),
    ("98 KB call, to rmcp", "Throughline, large", "rmcp, large", 1),
    ("98 KB call on the rmcp layer, to rmcp", "Throughline on rmcp, large", "rmcp, large", 1),
    ("98 KB call shortened, to whole", "Compact, large, shortened", "Throughline, large", 1),
    ("98 KB call with _fields, to whole", "Compact, large, two fields", "Throughline, large", 1),
    ("98 KB call, to FastMCP", "Throughline, large", "FastMCP, large", 1),
    ("Small call, to FastMCP", "Throughline, small", "FastMCP, small", 1),
    ("Ordinary request, to axum alone", "Throughline, ordinary request", "axum, small", 1),
    ("The same, among 1,000 unmarked routes", "Throughline, unmarked routes", "axum, unmarked routes", 1),
    ("Call among 1,000 tools, to among 10", "Throughline, small, 1,000 tools", "Throughline, small", 1),
    ("Listing per tool, 1,000 to 100", "Per-caller listing, 1,000", "Per-caller listing, 100", 0.1),
    ("Listing per tool, to a direct request", "Per-caller listing, 1,000", "axum, small", 0.001),
    ("The program, to rmcp-openapi", "The program, small", "rmcp-openapi, small", 1),
    ("The same, with gate, rules, audit and metrics", "The program for a team, small", "rmcp-openapi, small", 1),
    ("The program, to rmcp-openapi, 98 KB", "The program, large", "rmcp-openapi, large", 1),
]


def rows(options: argparse.Namespace, upstream: str, settings: Team) -> dict[str, tuple[list[str], str, Work]]:
    server = [str(options.programs / "bench-server")]
    document = str(HERE / "openapi.json")
    program = [str(options.programs / "throughline"), "serve", "--openapi", document, "--base-url", upstream]
    callable_servers = {
        "Throughline": [*server, "throughline"],
        "rmcp": [*server, "rmcp"],
        "Throughline on rmcp": [*server, "throughline-rmcp"],
        "FastMCP": [options.fastmcp_python, str(HERE / "fastmcp_server.py")],
        "The program": [*program, "--listen", "127.0.0.1:{port}"],
    }
    if options.rmcp_openapi:
        callable_servers["rmcp-openapi"] = [options.rmcp_openapi, document, "--base-url", upstream, "--port", "{port}"]
    for_a_team = [*callable_servers["The program"], "--config", str(settings.config)]
    signed_call = replace(SMALL_CALL, headers={**SMALL_CALL.headers, "Authorization": f"Bearer {settings.token}"})

    # Rows that are compared are neighbours, so that a machine whose speed drifts treats them alike.
    found = {
        "axum, small": ([*server, "axum"], SMALL_GET),
        "Throughline, ordinary request": ([*server, "throughline"], SMALL_GET),
        "axum, unmarked routes": ([*server, "axum-unmarked"], SMALL_GET),
        "Throughline, unmarked routes": ([*server, "throughline-unmarked"], SMALL_GET),
        "Throughline, small, behind a gate": ([*server, "throughline-gated"], SMALL_CALL),
        "Throughline, small, 1,000 tools": ([*server, "throughline", "1000"], SMALL_CALL),
        **{f"{name}, small": (command, SMALL_CALL) for name, command in callable_servers.items()},
        "The program for a team, small": (for_a_team, signed_call),
        "axum, large": ([*server, "axum"], LARGE_GET),
        "Compact, large, shortened": ([*server, "throughline-compact"], SHORTENED_CALL),
        "Compact, large, two fields": ([*server, "throughline-compact"], NARROWED_CALL),
        **{f"{name}, large": (command, LARGE_CALL) for name, command in callable_servers.items()},
        # By default it would shorten the result, which its peer does not.
        "The program, large": ([*callable_servers["The program"], "--compact=false"], LARGE_CALL),
    }
    for tools in (100, 1000):
        listing = mcp("tools/list", {}, ("inputSchema", tools))
        found[f"Per-caller listing, {tools:,}"] = ([*server, "throughline-gated", str(tools)], listing)
    pinned = {name: (command, SERVER_CORE, work) for name, (command, work) in found.items()}
    pinned["Throughline, small, two threads"] = ([*server, "throughline"], f"{SERVER_CORE},{LOAD_CORE}", SMALL_CALL)
    return {name: row for name, row in pinned.items() if not options.only or any(map(name.__contains__, options.only))}


def report(runs: dict[str, list[Figures]]) -> None:
    print("| Server and work | CPU, µs | p50, ms | p99, ms | Peak, MiB |\n| --- | ---: | ---: | ---: | ---: |")
    for name, rounds in runs.items():
        medians = map(statistics.median, zip(*map(astuple, rounds), strict=True))
        print("| {} | {:,.1f} | {:,.2f} | {:,.2f} | {:,.0f} |".format(name, *medians))
    print("\n| CPU ratio | Median | Middle half |\n| --- | ---: | ---: |")
    for name, ours, theirs, factor in RATIOS:
        if ours in runs and theirs in runs:
            pairs = zip(runs[ours], runs[theirs], strict=True)
            low, ratio, high = statistics.quantiles(a.cpu_microseconds * factor / b.cpu_microseconds for a, b in pairs)
            print(f"| {name} | {ratio:.3g} | {low:.3g} to {high:.3g} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", type=Path, required=True, help="the folder of the release builds")
    parser.add_argument("--fastmcp-python", required=True)
    parser.add_argument("--rmcp-openapi", help="the rmcp-openapi-server program")
    parser.add_argument("--only", action="append", help="only the rows whose name holds this text")
    parser.add_argument("--rounds", type=int, default=15)
    parser.add_argument("--seconds", type=int, default=2)
    options = parser.parse_args()
    if options.rounds < 3:
        parser.error("--rounds must be at least 3, to show the spread")

    with ExitStack() as stack:
        _, upstream = stack.enter_context(running([str(options.programs / "bench-server"), "axum"], LOAD_CORE))
        settings = stack.enter_context(team())
        servers = {
            name: (*stack.enter_context(running(command, cores)), work)
            for name, (command, cores, work) in rows(options, upstream, settings).items()
        }
        runs: dict[str, list[Figures]] = {name: [] for name in servers}
        for number in range(options.rounds + 1):
            for name, (pid, url, work) in servers.items():
                print(f"{f'round {number}' if number else 'warm-up'}: {name}", file=sys.stderr)
                runs[name].append(measure(pid, url, work, options.seconds))
    report({name: rounds[1:] for name, rounds in runs.items()})


if __name__ == "__main__":
    main()
