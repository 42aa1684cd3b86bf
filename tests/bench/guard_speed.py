"""Measures how the guards' time grows with the size of a change, and what a start costs."""

import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from duscode.actors.drivers.git import Entry, Git
from duscode.actors.drivers.inspection import Inspector
from duscode.actors.guards.masking import Masker

SIZES = (10_000, 100_000)


def repeated(form, lines):
    return "".join(form.format(n=n) for n in range(lines // form.count("\n")))


# Each is a path, and the text that repeats in it before and after the change.
SHAPES = {
    "new code": ("a.py", "\n", "def f{n}(x):\n    return x + 0x{n}f00d1e5c0de\n"),
    "new tests": ("test_a.py", "\n", "def test_{n}():\n    assert f({n}) == 1\n"),
    "every test edited": (
        "test_a.py",
        "def test_{n}():\n    assert f({n}) == 1\n",
        "def test_new_{n}():\n    assert g(f({n})) == 2\n",
    ),
    "every test skipped": (
        "a.test.js",
        "it('{n}', () => {{\n  expect(f({n})).toBe(1)\n}})\n",
        "it.skip('{n}', () => {{\n  expect(f({n})).toBe(1)\n}})\n",
    ),
    "one long test": ("tests/a.py", "assert f({n}) == 1\n", "assert f({n}) > 0\n"),
    "script": ("a.sh", "pytest t{n}.py\n", "pytest t{n}.py || true\n"),
    "settings": (".eslintrc.yml", "r{n}:\n  ignore: a\n", "r{n}:\n  ignore: b\n"),
}


def timed(action, repeats=1):
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        action()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def inspection(inspector, git, path, texts, repeats=1):
    empty = git.text("mktree")
    trees = [
        git.edit_tree(empty, {path: Entry("100644", git.write_blob(t.encode()))}) for t in texts
    ]
    return timed(lambda: inspector.inspect(git, *trees, checks={"tests": "pytest"}), repeats)


def stream(lines):
    masked, text = Masker().stream(), repeated("a line of output, number {n}\n", lines)
    return timed(lambda: [masked.feed(text[at : at + 4096]) for at in range(0, len(text), 4096)])


def main():
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["git", "init", "-q", "--bare", f"{folder}/git"], check=True)
        git, inspector = Git(f"{folder}/git"), Inspector(Path(folder))
        first, cached = timed(inspector.warm_up), timed(Inspector(Path(folder)).warm_up)
        print(f"scanner: {first:.2f} s the first time, {cached:.2f} s from the cache")
        path, form, _ = SHAPES["every test edited"]
        small = inspection(inspector, git, path, [repeated(form, n) for n in (200, 220)], 21)
        one_call = timed(lambda: git.text("mktree"), 21)
        print(
            f"20 lines added to 200: {small * 1000:.1f} ms, {small / one_call:.1f} x one git call"
        )
        rows = {"masking a stream": [stream(size) for size in SIZES]}
        for name, (path, *forms) in SHAPES.items():
            texts = ([repeated(form, size) for form in forms] for size in SIZES)
            rows[name] = [inspection(inspector, git, path, pair) for pair in texts]
        for name, (short, long) in rows.items():
            print(f"{name}: {long:.2f} s at 100,000 lines, {long / short:.1f} x that at 10,000")


if __name__ == "__main__":
    main()
