import json
from types import SimpleNamespace

import pytest

from duscode.actors.drivers.toolchains.detection.release import release_checks


def found(files, checks=None):
    contents = {path: text.encode() for path, text in files.items()}
    return release_checks(SimpleNamespace(paths=[*files], read=contents.get), checks or {})


def package(scripts):
    return {"package.json": json.dumps({"scripts": scripts})}


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (
            package(
                {"release:audit": "node a.js", "notices": "node n.js", "notices:check": "n -c"}
            ),
            {"release-audit": "npm run release:audit", "notices": "npm run notices:check"},
        ),
        (
            {**package({"checkLicenses": "node n.js"}), "pnpm-lock.yaml": ""},
            {"notices": "pnpm run checkLicenses"},
        ),
        (
            {"Makefile": "audit-release:\n\t./a\nthird-party-notices:\n\t./n\n"},
            {"release-audit": "make audit-release", "notices": "make third-party-notices"},
        ),
        (
            {"scripts/release-audit.sh": "./a\n", "tools/check_notices.py": ""},
            {
                "release-audit": "bash scripts/release-audit.sh",
                "notices": "python3 tools/check_notices.py",
            },
        ),
        (package({"audit": "npm audit", "notices:generate": "node n.js", "audit-log": "a"}), {}),
        ({"audit.py": "", "test_licenses.py": "", "src/check_notices.py": "", "LICENSE": ""}, {}),
        ({"Makefile": "NOTICE: a\n\t./n\n", "NOTICE": ""}, {}),
    ],
)
def test_they_are_found_by_name(files, expected):
    assert found(files) == expected


def test_one_that_a_check_runs_already_is_not_run_twice():
    files = package({"test": "jest && npm run release:audit", "release:audit": "node a.js"})
    assert found(files, {"test": "npm run test"}) == {}
    assert found(files, {"test": "jest"}) == {"release-audit": "npm run release:audit"}
