"""Compares the program's features on large inputs with the plainest way to do the same, in interleaved rounds."""

import statistics
import subprocess
import sys
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from clients import Client, Setup, http, terminal
from features import HERE, WHOLE, listing, options, query, search
from load import LOAD_CORE, peak_mebibytes, running

ROUNDS, ROWS, PAGE = 11, 50_000, 100
EVERY_COLUMN = "SELECT count(*) FROM (SELECT DISTINCT * FROM records)"

Job = tuple[Client, Callable[[Client], object]]


def read_pages(client: Client) -> None:
    for page in range(1, ROWS // PAGE + 1):
        listing("list", client, ROWS, page=page, per_page=PAGE)


def compare(name: str, ours: Job, theirs: Job) -> None:
    _warm_up, *rounds = (
        [client.milliseconds(partial(work, client)) for client, work in (ours, theirs)] for _ in range(ROUNDS + 1)
    )
    low, ratio, high = statistics.quantiles(one / other for one, other in rounds)
    print(f"| {name} | {ratio:.2f} | {low:.2f} to {high:.2f} |", flush=True)


def main() -> None:
    given = options(__doc__)
    with running([str(given.programs / "bench-server"), "axum-records"], LOAD_CORE) as (_, api):
        setup = Setup(given.programs, HERE / "records.json", api)
        with (
            http(setup) as compact,
            http(replace(setup, flags=WHOLE)) as plain,
            terminal(replace(setup, document=given.github)) as commands,
        ):
            parse = [sys.executable, "-c", "import json, sys; json.load(open(sys.argv[1], 'rb'))", str(given.github)]
            whole: Job = (plain, lambda client: listing("list", client, 750))
            counting: Job = (compact, lambda client: query(client, ROWS))
            pairs: dict[str, tuple[Job, Job]] = {
                "A shortened 750 KB result, to the whole one": ((compact, whole[1]), whole),
                "The whole one with `drop`, to without": (
                    (plain, lambda client: listing("list_dropped", client, 750)),
                    whole,
                ),
                "A query over 50,000 rows of 1 KB, to reading those pages by plain calls": (
                    counting,
                    (plain, read_pages),
                ),
                "The same, if it uses every column": (
                    (compact, lambda client: query(client, ROWS, EVERY_COLUMN)),
                    (plain, read_pages),
                ),
                "That query over 50,000 rows, to 5,000": (
                    counting,
                    (compact, lambda client: query(client, ROWS // 10)),
                ),
                "A search of GitHub's document at the terminal, to Python's parsing it": (
                    (commands, lambda client: search(client, 2)),
                    (commands, lambda _: subprocess.run(parse, check=True)),
                ),
            }
            print("\n| CPU ratio | Median | Middle half |\n| --- | ---: | ---: |")
            for name, pair in pairs.items():
                if given.only in name:
                    compare(name, *pair)
            print(f"\nThe server of these queries peaked at {peak_mebibytes(compact.pid):.0f} MiB.")


if __name__ == "__main__":
    main()
