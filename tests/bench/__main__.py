"""Times every feature through every interface, at a usual size and at ten times that.

Each row stands beside its floor or its peer, which is timed in the same run. The table is Markdown.
"""

import argparse
import importlib
import os
import platform

SUITES = (
    "plans",
    "commands",
    "repl",
    "page",
    "bus",
    "agent",
    "guards",
    "sandbox",
    "logs",
    "shipping",
    "local_ci",
    "fleet",
)
SCALES = (1, 10)
COLUMNS = ("Feature", "Through", "Size", "Time", "Growth", "Beside", "Its time", "Ratio", "Aim")


def duration(seconds):
    for unit, factor in (("s", 1), ("ms", 1e3)):
        if seconds * factor >= 1:
            return f"{seconds * factor:.3g} {unit}" if seconds < 1000 else f"{seconds:.0f} s"
    return f"{seconds * 1e6:.3g} µs"


def cells(sizes):
    """For one feature's rows, from its smallest size to its largest."""

    def each(show):
        return "; ".join(dict.fromkeys(map(show, sizes)))

    first, last = sizes[0], sizes[-1]
    return (
        first.feature,
        first.through,
        each(lambda row: row.size),
        "; ".join(duration(row.seconds) for row in sizes),
        f"{last.seconds / first.seconds:.1f}x" if len(sizes) > 1 else "",
        first.beside,
        each(lambda row: duration(row.its_seconds)),
        "; ".join(f"{row.seconds / row.its_seconds:.2f}" for row in sizes),
        each(verdict),
    )


def verdict(row):
    if row.aim is None:
        return ""
    return duration(row.aim) if row.seconds <= row.aim else f"**missed** {duration(row.aim)}"


def show(row):
    print(f"| {' | '.join(row)} |", flush=True)


def main():
    parser = argparse.ArgumentParser("python -m tests.bench", description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"of {', '.join(SUITES)}")
    parser.add_argument("--quick", action="store_true", help="the usual size only")
    options = parser.parse_args()
    if unknown := set(options.suites).difference(SUITES):
        parser.error(f"there is no suite {unknown.pop()}")
    print(f"Python {platform.python_version()}, {os.cpu_count()} cores, ", end="")
    print(f"load {os.getloadavg()[0]:.1f}\n")
    show(COLUMNS)
    show(["---"] * len(COLUMNS))
    for name in options.suites or SUITES:
        suite, features = importlib.import_module(f"tests.bench.{name}"), {}
        for scale in SCALES[:1] if options.quick else SCALES:
            for row in suite.rows(scale):
                features.setdefault((row.feature, row.through), []).append(row)
        for sizes in features.values():
            show(cells(sizes))


if __name__ == "__main__":
    main()
