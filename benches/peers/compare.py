#!/usr/bin/env python3
"""Run the workloads beside PoCL and Intel's OpenCL runtime in interleaved rounds, and print ratios.

Install the peers with setup.sh first. Every time is the least over all rounds.
"""

import argparse
import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))


def build() -> str:
    """Builds the benchmark, and gives its path."""
    command = ["cargo", "bench", "--bench", "workloads", "--no-run", "--message-format=json"]
    built = subprocess.run(command, cwd=HERE, check=True, stdout=subprocess.PIPE, text=True)
    messages = map(json.loads, built.stdout.splitlines())
    return str(next(m["executable"] for m in messages if m.get("executable")))


def rows(command: list[str]) -> list[dict[str, Any]]:
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    return [json.loads(line) for line in output.splitlines()]


def print_table(groups: dict[str, str], best: dict[str, dict[str, float]]) -> None:
    def cells(times: dict[str, float], others: list[str], over: str, digits: str) -> list[str]:
        divisor = times.get(over, 1.0)
        return [format(times[it] / divisor, digits) if it in times else "" for it in others]

    print("| workload | ms | `fast_math` ms | Intel ms | PoCL ms | floor ms ", end="")
    print("| × Intel | `fast_math` × Intel | × PoCL | time ÷ floor |")
    print("| --- |" + " ---: |" * 9)
    for name in groups:
        times = best[name]
        row = [name, *cells(times, ["ours", "fast_math", "intel", "pocl", "floor"], "", ".3g")]
        row += cells(times, ["intel"], "ours", ".2f") + cells(times, ["intel"], "fast_math", ".2f")
        row += cells(times, ["pocl"], "ours", ".2f")
        row += cells(times, ["ours"], "floor", ".2f") if "floor" in times else [""]
        print("|", " | ".join(row), "|")
    pairs = [("intel", "ours"), ("intel", "fast_math"), ("pocl", "ours"), ("ours", "floor")]
    for group in dict.fromkeys(group for group in groups.values() if group):
        members = [best[name] for name in groups if groups[name] == group]
        means = [mean_ratio(members, above, below) for above, below in pairs]
        print(f"| **geometric mean: {group}** | | | | | |", *(f"{mean} |" for mean in means))


def mean_ratio(members: list[dict[str, float]], above: str, below: str) -> str:
    """The cell for a geometric mean, which is empty if a member lacks one of the two times."""
    if not all(above in times and below in times for times in members):
        return ""
    return f"**{statistics.geometric_mean(t[above] / t[below] for t in members):.2f}**"


def compare(commands: list[tuple[str, list[str]]], rounds: int) -> None:
    """Runs each runner's command in turn, round after round."""
    groups: dict[str, str] = {}
    best: dict[str, dict[str, float]] = defaultdict(dict)
    checksums: dict[str, float] = {}
    for number in range(rounds):
        print(f"round {number + 1}", file=sys.stderr)
        for runner, command in commands:
            for row in rows(command):
                name = row["kernel"]
                groups.setdefault(name, row.get("group", ""))
                ours = checksums.setdefault(name, row["checksum"])
                if not math.isclose(row["checksum"], ours, rel_tol=1e-4):
                    sys.exit(f"{name}: {runner} has the checksum {row['checksum']}, not {ours}")
                for column, key in [(runner, "min"), ("fast_math",) * 2, ("floor",) * 2]:
                    if (ms := row.get(f"{key}_ms")) is not None:
                        best[name][column] = min(ms, best[name].get(column, math.inf))
    print_table(groups, best)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", type=Path, default=CACHE / "kernel-peers")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--held-out", action="store_true", help="add the held-out applications")
    options = parser.parse_args()
    benchmark = [build(), *(["--held-out"] if options.held_out else [])]
    with tempfile.TemporaryDirectory() as launches:
        commands = [("ours", [*benchmark, "--json"])]
        for peer in ("intel", "pocl"):
            python = options.peers / peer / "bin" / "python"
            if not python.exists():
                sys.exit(f"{python} is missing: run {HERE / 'setup.sh'}")
            run = [str(python), str(HERE / "run.py")]
            commands += [(peer, run), (peer, [*run, "--applications", launches])]
        subprocess.run([*benchmark, f"--export={launches}"], check=True)
        compare(commands, max(options.rounds, 1))
    return 0


if __name__ == "__main__":
    sys.exit(main())
