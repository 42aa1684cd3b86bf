"""Tells whether each test file of `node --test` ran to its end.

Node reports nothing when a file's process dies after one of its tests has failed: the tests that
were still to come just vanish. A preloaded script leaves a mark for as long as a file is running.
"""

import json
from pathlib import Path

_SCRIPT = """\
if (process.env.NODE_TEST_CONTEXT) {
  const fs = require("fs");
  const mark = `${__dirname}/${process.pid}.running`;
  process.env.NODE_OPTIONS = (process.env.NODE_OPTIONS || "").replace(%s, "");
  try {
    fs.writeFileSync(`${__dirname}/loaded`, "");
    fs.writeFileSync(mark, "");
    process.once("beforeExit", () => fs.rm(mark, () => {}));
  } catch {}
}
"""
# Linters and coverage tools pass over a folder of this name.
_PLACE = "node_modules"


def node_options(folder: Path, current: str) -> str:
    """Write the script, and return the `NODE_OPTIONS` that load it."""
    script = folder / _PLACE / "report.cjs"
    script.parent.mkdir(exist_ok=True)
    option = f"--require {json.dumps(str(script), ensure_ascii=False)}"
    script.write_text(_SCRIPT % json.dumps(option))
    return f"{current} {option}".strip()


def every_file_ended(folder: Path) -> bool:
    marks = folder / _PLACE
    return (marks / "loaded").exists() and not any(marks.glob("*.running"))
