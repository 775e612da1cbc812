"""Prints, for each OpenAPI document, the median time and the peak memory of `throughline tools --json`."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path


def run_once(program: str, document: Path) -> tuple[float, float]:
    """Seconds and mebibytes. The kernel counts this script's own memory as the least that a child has used."""
    start = time.perf_counter()
    child = subprocess.Popen(
        [program, "tools", "--json", "--openapi", document], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(child.pid, 0)
    seconds = time.perf_counter() - start
    if status != 0:
        sys.exit(f"`{program} tools --openapi {document}` failed; run it to see why")
    return seconds, usage.ru_maxrss / (1 << 20 if sys.platform == "darwin" else 1 << 10)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=9)
    parser.add_argument("program")
    parser.add_argument("documents", nargs="+", type=Path)
    options = parser.parse_args()
    for document in options.documents:
        seconds, mebibytes = zip(*(run_once(options.program, document) for _ in range(options.runs)), strict=True)
        figures = {"milliseconds": round(statistics.median(seconds) * 1000), "mebibytes": round(max(mebibytes))}
        print(json.dumps({"document": document.name, **figures}))


if __name__ == "__main__":
    main()
