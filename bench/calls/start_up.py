"""Compares what it costs to build a router of 1,000 unmarked routes, with axum alone and with Throughline."""

import argparse
import resource
import statistics
import subprocess

ROUNDS = 15
# So many routers in one process make its own start-up negligible.
MANY = 20


def run(server: str, way: str, count: int) -> tuple[float, float]:
    """The CPU milliseconds and the peak MiB of a process that builds `count` routers and keeps them."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    status = subprocess.run([server, "build", way, str(count)], check=True, capture_output=True, text=True).stdout
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    peak, code = (int(status.split(key)[1].split()[0]) for key in ("VmHWM:", "RssFile:"))
    # The program's code is paged in once, however many routes there are, so it is not counted.
    return seconds * 1000, (peak - code) / 1024


def measure(server: str, way: str) -> tuple[float, float, float]:
    (idle_time, idle_memory), (_, peak), (time, memory) = (run(server, way, count) for count in (0, 1, MANY))
    return (time - idle_time) / MANY, peak - idle_memory, (memory - peak) / (MANY - 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("server", help="a release build of bench-server")
    server = parser.parse_args().server
    rounds = [(measure(server, "axum"), measure(server, "throughline")) for _ in range(ROUNDS)]
    print("\n| Building 1,000 unmarked routes | axum | Throughline | Ratio |")
    print("| --- | ---: | ---: | ---: |")
    for column, name in enumerate(["CPU, ms", "Peak memory without code, MiB", "Memory kept, MiB"]):
        pairs = [(theirs[column], ours[column]) for theirs, ours in rounds]
        theirs, ours = map(statistics.median, zip(*pairs, strict=True))
        ratio = statistics.median(b / a for a, b in pairs)
        print(f"| {name} | {theirs:.1f} | {ours:.1f} | {ratio:.2f} |")


if __name__ == "__main__":
    main()
