"""Measures the CPU time and memory that a 4 MB argument costs in each awkward shape, beside plain strings."""

import argparse
import statistics
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from load import SERVER_CORE, Work, checked_size, cpu_nanoseconds, peak_mebibytes, running

LARGE, SMALL = 4_000_000, 400_000
HEADERS = {
    "Content-Type": "application/json",
    "Accept": "application/json, text/event-stream",
    "MCP-Protocol-Version": "2025-11-25",
}


@dataclass(frozen=True)
class Shape:
    title: str
    tool: str
    item: Callable[[int], str]
    # The text around the items, in which `@` stands for them.
    frame: str = "[@]"
    answer: str = "Received"

    def call(self, size: int) -> Work:
        items = []
        for number in count():
            items.append(self.item(number))
            size -= len(items[-1]) + 1
            if size <= 0:
                break
        body = self.frame.replace("@", ",".join(items))
        params = f'{{"name":"{self.tool}","arguments":{{"body":{body}}}}}'
        message = f'{{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{params}}}'
        return Work("/mcp", HEADERS, message, (self.answer, 1))


def word(number: int) -> str:
    return f'"word {number:06}"'


def key(number: int) -> str:
    return f'"k{number:06}":1'


SHAPES = [
    Shape("Plain strings", "strings", word),
    Shape("Array of a 60-way union", "union", lambda n: f'{{"kind":"v{n % 60}","f{n % 60}":{n},"seat":3}}'),
    Shape(
        "The same, with a hidden field",
        "tagged_hidden",
        lambda n: f'{{"kind":"v{n % 60}","f{n % 60}":{n},"seat":{{"row":3}}}}',
    ),
    Shape("Unknown keys beside 500 properties", "wide", key, "{@}"),
    Shape("The same, with hidden fields", "wide_hidden", key, "{@}"),
    Shape("Integers written `1e9`", "integers", lambda _: "1e9"),
    Shape("Integers written `1e64`, refused", "integers", lambda _: "1e64", answer="plain digits"),
    Shape("Strings 120 levels down", "deep", word, '{"next":' * 118 + '{"texts":[@]}' + "}" * 118),
    Shape("Keys of a form", "form", key, "{@}"),
]


def cpu_milliseconds(server: tuple[int, str], work: Work, calls: int) -> float:
    pid, url = server
    before = cpu_nanoseconds(pid)
    for _ in range(calls):
        checked_size(url, work)
    return (cpu_nanoseconds(pid) - before) / calls / 1e6


def median_ratio(times: list[float], others: list[float]) -> float:
    return statistics.median(time / other for time, other in zip(times, others, strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", type=Path, required=True, help="the folder that holds bench-server")
    parser.add_argument("--rounds", type=int, default=15)
    options = parser.parse_args()
    command = [str(options.programs / "bench-server"), "throughline-arguments"]

    calls = {shape: (shape.call(LARGE), shape.call(SMALL)) for shape in SHAPES}
    large: dict[Shape, list[float]] = {shape: [] for shape in SHAPES}
    small: dict[Shape, list[float]] = {shape: [] for shape in SHAPES}
    with ExitStack() as stack:
        # Each shape has a server of its own, so that the peak of memory is its own too.
        servers = {shape: stack.enter_context(running(command, SERVER_CORE)) for shape in SHAPES}
        for _ in range(options.rounds):
            for shape, (large_call, small_call) in calls.items():
                large[shape].append(cpu_milliseconds(servers[shape], large_call, 2))
                small[shape].append(cpu_milliseconds(servers[shape], small_call, 5))
        peaks = {shape: peak_mebibytes(pid) for shape, (pid, _) in servers.items()}

    plain = SHAPES[0]
    print("| 4 MB of | CPU, ms | To plain strings | To 0.4 MB | Peak, MiB |\n| --- | ---: | ---: | ---: | ---: |")
    for shape in SHAPES:
        ratio, growth = median_ratio(large[shape], large[plain]), median_ratio(large[shape], small[shape])
        cpu = statistics.median(large[shape])
        print(f"| {shape.title} | {cpu:.0f} | {ratio:.1f} | {growth:.1f} | {peaks[shape]:.0f} |")


if __name__ == "__main__":
    main()
