"""Measures each feature through each interface, on a small and on a large input."""

import argparse
import json
import statistics
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from clients import LEGACY, Client, Object, Setup, http, library, stdio, terminal
from load import LOAD_CORE, running
from team import team

HERE = Path(__file__).parent
ROUNDS = 3
INTERFACES: dict[str, Callable[[Setup], AbstractContextManager[Client]]] = {
    "HTTP": http,
    "HTTP, legacy": partial(http, revision=LEGACY),
    "stdio": stdio,
    "Terminal": terminal,
    "Library": library,
}
SERVED = ("HTTP", "HTTP, legacy", "stdio", "Library")
MODERN = ("HTTP", "stdio", "Library")
WHOLE = ("--compact=false",)
QUESTION = "SELECT author->>'login', count(*), sum(comments) FROM records WHERE state = 'open' GROUP BY 1"


@dataclass(frozen=True)
class Feature:
    name: str
    work: Callable[[Client, int], object]
    # The small and the large input: a number of records, unless the name says otherwise.
    sizes: tuple[int, int] = (1, 750)
    flags: tuple[str, ...] = ()
    interfaces: tuple[str, ...] = tuple(INTERFACES)
    # Its large input is GitHub's document.
    is_about_tools: bool = False


def listing(tool: str, client: Client, total: int, **more: object) -> bytes:
    return client.call(tool, {"total": total, **more}, "The export of")


def new_records(count: int) -> Object:
    return {"items": [{"title": f"Record {n}", "body": 'Choose "Export".\n' * 50} for n in range(count)]}


def confirm(client: Client, count: int) -> None:
    params = {"name": "create_confirmed", "arguments": new_records(count)}
    asked = json.loads(client.ask("tools/call", params, "requestState"))["result"]
    answers = {key: {"action": "accept", "content": {"confirm": True}} for key in asked["inputRequests"]}
    client.ask("tools/call", {**params, "requestState": asked["requestState"], "inputResponses": answers}, "received")


def run_task(client: Client, total: int) -> None:
    task = json.loads(client.call("export", {"total": total}, "taskId"))["result"]["taskId"]
    client.ask("tasks/get", {"taskId": task}, "The export of")


def records(total: int) -> Object:
    return {"records": {"tool": "list", "arguments": {"total": total}}}


def query(client: Client, total: int, sql: str = QUESTION) -> None:
    client.call("query_data", {"tables": records(total), "sql": sql}, str(total))


def close_each(client: Client, total: int) -> None:
    arguments = {"name": "close", "tables": records(total), "sql": "SELECT id FROM records", "expect": total}
    client.call("call_for_each", arguments, "done")


def copy(client: Client, size: int) -> None:
    client.call("upload", {"from": {"tool": "download", "arguments": {"size": size}}}, str(size))


def search(client: Client, size: int) -> None:
    client.call("search_tools", {"query": "list records" if size == 1 else "who reviews this pull request"}, "list")


def describe(client: Client, size: int) -> None:
    client.call("describe_tool", {"name": "create" if size == 1 else "repos_update"}, "inputSchema")


FEATURES = [
    Feature("A whole result", partial(listing, "list"), flags=WHOLE),
    Feature("A result within the budget", partial(listing, "list")),
    Feature("`_fields`", partial(listing, "list", _fields=["items.id", "items.title"])),
    Feature("`keep`", partial(listing, "list_kept"), flags=WHOLE),
    Feature("`drop`", partial(listing, "list_dropped"), flags=WHOLE),
    Feature("A write", lambda client, count: client.call("create", new_records(count), "received")),
    Feature("A confirmed write, of 1 or 3 KB", confirm, (1, 3), interfaces=MODERN),
    Feature("A task and its poll", run_task, flags=WHOLE, interfaces=MODERN),
    Feature(
        "A resource",
        lambda client, total: client.ask("resources/read", {"uri": f"records://{total}"}, "The export of"),
        flags=WHOLE,
        interfaces=SERVED,
    ),
    Feature("`query_data`, 100 or 50,000 rows", query, (100, 50_000)),
    Feature("`call_for_each`, 1 or 100 rows", close_each, (1, 100)),
    Feature("A file `from` a tool, 1 KB or 8 MB", copy, (1_000, 8_000_000)),
    Feature("`search_tools`", search, flags=("--search",), is_about_tools=True),
    Feature("`describe_tool`", describe, flags=("--search",), interfaces=SERVED, is_about_tools=True),
    Feature(
        "A whole list of tools",
        lambda client, _: client.ask("tools/list", {}, "inputSchema"),
        flags=WHOLE,
        is_about_tools=True,
    ),
]


def row(feature: Feature, setup: Setup, github: Path) -> str:
    cells = []
    for name, connect in INTERFACES.items():
        print(f"{feature.name}: {name}", file=sys.stderr)
        figures = []
        for size in feature.sizes if name in feature.interfaces else ():
            document = github if feature.is_about_tools and size > 1 else setup.document
            with connect(replace(setup, document=document, flags=setup.flags + feature.flags)) as client:
                work = partial(feature.work, client, size)
                work()
                median = statistics.median(client.milliseconds(work) for _ in range(ROUNDS))
                figures.append(f"{median:.2g}" if median < 10 else f"{median:.0f}")
        cells.append(" / ".join(figures))
    return f"| {feature.name} | {' | '.join(cells)} |"


def options(description: str | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--programs", type=Path, required=True, help="the folder of the release builds")
    parser.add_argument("--github", type=Path, required=True, help="GitHub's OpenAPI document")
    parser.add_argument("--only", default="", help="only the rows whose name holds this text")
    return parser.parse_args()


def main() -> None:
    given = options(__doc__)
    with running([str(given.programs / "bench-server"), "axum-records"], LOAD_CORE) as (_, api), team() as settings:
        plain, whole = Setup(given.programs, HERE / "records.json", api), FEATURES[0]
        overlaid = replace(plain, flags=("--overlay", str(HERE / "overlay.json")))
        gated = replace(plain, flags=("--config", str(settings.config)), token=settings.token)
        traced = replace(plain, variables={"OTEL_EXPORTER_OTLP_ENDPOINT": api})
        rows = [(feature, plain) for feature in FEATURES] + [
            (replace(FEATURES[-1], name="The same, with an overlay", interfaces=("Terminal",)), overlaid),
            (replace(whole, name="A call with a gate, rules, audit and metrics", interfaces=SERVED[:2]), gated),
            (replace(whole, name="A call with OTLP", interfaces=SERVED[:3]), traced),
        ]
        print(f"\n| CPU in ms, small / large | {' | '.join(INTERFACES)} |\n| --- |{' ---: |' * len(INTERFACES)}")
        for feature, setup in rows:
            if given.only in feature.name:
                print(row(feature, setup, given.github), flush=True)


if __name__ == "__main__":
    main()
