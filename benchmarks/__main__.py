"""The benchmarks' command. docs/benchmarks.md explains it and shows the results."""

import argparse
import sys
from pathlib import Path

from benchmarks import download, jobs, records
from benchmarks.suites import SUITES, TIMED
from shiyi import ShiyiError


def parse(words: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    fetch = commands.add_parser("download", help="fetch the public corpora")
    run = commands.add_parser("run", help="make the measurements that are not stored yet")
    status = commands.add_parser("status", help="count each suite's stored measurements")
    commands.add_parser("report", help="rewrite the manual's tables and plots from the results")

    fetch.add_argument("names", nargs="*", metavar="CORPUS", help="all, if none is named")
    fetch.add_argument("--mirror", default=download.GITHUB, help="in place of %(default)s")
    for command in run, status:
        command.add_argument("names", nargs="*", metavar="SUITE", help="all, if none is named")
        command.add_argument("--results", type=Path, default=records.RESULTS, metavar="FOLDER")
        command.add_argument("--work", type=Path, default="out/benchmarks", metavar="FOLDER")
        command.add_argument("--split", choices=["test", "dev"], default="test", help="tune on dev")
        command.add_argument("--seeds", type=int, default=len(jobs.SEEDS), help="at most this many")
    for command in fetch, run, status:
        command.add_argument("--data", type=Path, default="out/data", metavar="FOLDER")

    arguments = parser.parse_args(words)
    if arguments.command != "report":
        known = download.CORPORA if arguments.command == "download" else SUITES
        if unknown := [name for name in arguments.names if name not in known]:
            parser.error(f"there is no {unknown[0]}; choose from {', '.join(known)}")
        arguments.names = arguments.names or list(known)
    return arguments


def main(words: list[str] | None = None) -> None:
    arguments = parse(words)
    if arguments.command == "download":
        download.download(arguments.names, arguments.data, arguments.mirror)
    elif arguments.command == "report":
        from benchmarks.report import plots, tables

        tables.rewrite()
        plots.redraw()
    else:
        bench = jobs.Bench(arguments.data, arguments.work, arguments.results, arguments.split)
        for name in arguments.names:
            suite = [job for job in SUITES[name] if job.key.get("seed", 0) < arguments.seeds]
            if arguments.command == "run":
                jobs.run(suite, bench)
            note = ", needs an idle machine" if name in TIMED else ""
            stored = sum(job.is_done(bench) for job in suite)
            print(f"{name}: {stored} of {len(suite)} stored{note}")


if __name__ == "__main__":
    try:
        main()
    except ShiyiError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
