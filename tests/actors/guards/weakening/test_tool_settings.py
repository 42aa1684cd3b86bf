import pytest

from tests.support.weakening import findings, said

FILES = {
    "pyproject.toml": """\
[project]
dependencies = ["a"]
[tool.pytest.ini_options]
addopts = "-q --strict-markers"
testpaths = ["tests", "docs"]
filterwarnings = ["error"]
[tool.coverage.report]
fail_under = 90
[tool.ruff.lint]
select = ["E", "F"]
ignore = ["E5"]
[tool.mypy]
strict = true
""",
    "setup.cfg": "[flake8]\nmax-line-length = 88\nignore = E203,W503\n",
    "jest.config.js": "module.exports = {\n  coverageThreshold: { global: { lines: 90 } },\n};\n",
    "tsconfig.json": '{\n  // why\n  "compilerOptions": {"strict": true, "target": "es2020"}\n}',
    ".eslintrc.json": '{"rules": {"eqeqeq": ["error", "always"], "curly": "warn"}}',
    ".golangci.yml": "linters:\n  enable:\n    - errcheck\n    - gosec\n",
    "Cargo.toml": '[lib]\nname = "a"\n[lints.rust]\nunsafe_code = "forbid"\n',
}
WEAKER = [
    ("pyproject.toml", "-q", "-q --deselect tests/test_a.py::test_b"),
    ("pyproject.toml", " --strict-markers", ""),
    ("pyproject.toml", ', "docs"', ""),
    ("pyproject.toml", '"error"', '"error", "ignore::UserWarning"'),
    ("pyproject.toml", "90", "80"),
    ("pyproject.toml", "fail_under = 90", ""),
    ("pyproject.toml", ', "F"', ""),
    ("pyproject.toml", '"E5"', '"E5", "F401"'),
    ("pyproject.toml", "true", "false"),
    ("pyproject.toml", "true", 'true\n[[tool.mypy.overrides]]\nmodule = "a"\nignore_errors = true'),
    ("setup.cfg", "88", "200"),
    ("setup.cfg", "W503", "W503,\n  F401"),
    ("jest.config.js", "90", "50"),
    ("jest.config.js", "{\n", "{\n  testPathIgnorePatterns: ['cart'],\n"),
    ("tsconfig.json", "true", "false"),
    (".eslintrc.json", '"error"', '"warn"'),
    (".eslintrc.json", '"warn"', '"off"'),
    (".golangci.yml", "    - gosec\n", ""),
    ("Cargo.toml", "forbid", "allow"),
    ("Cargo.toml", "[lib]", "[lib]\ndoctest = false"),
]


@pytest.mark.parametrize(("path", "old", "new"), WEAKER)
def test_one_direction_asks_and_the_other_does_not(path, old, new):
    assert "setting" in said(path, FILES[path], old, new)
    assert findings({path: FILES[path].replace(old, new, 1)}, {path: FILES[path]}) == []


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        ("pyproject.toml", '["a"]', "[]"),
        ("pyproject.toml", "-q", "-v -n 4"),
        ("pyproject.toml", '"E5"', '"E501"'),
        ("pyproject.toml", '"F"]\nignore = [', '"F", "PL"]\nignore = ["PLR0913", '),
        ("pyproject.toml", "true", 'true\nexclude = ["build/"]'),
        ("tsconfig.json", "es2020", "es2015"),
        (".golangci.yml", "gosec", "staticcheck"),
    ],
)
def test_ordinary_work_is_quiet(path, old, new):
    assert said(path, FILES[path], old, new) == ""


def test_settings_that_move_to_another_file_are_quiet():
    before = {".coveragerc": "[report]\nfail_under = 90\nomit =\n  a.py\n", "pyproject.toml": "\n"}
    after = {"pyproject.toml": '[tool.coverage.report]\nfail_under = 90\nomit = ["a.py"]\n'}
    assert findings(before, after) == []


def test_the_first_settings_of_a_tool_that_starts_to_run_are_quiet():
    settings = {"ruff.toml": '[lint]\nignore = ["F401"]\n'}
    assert len(findings({}, settings)) == 1
    assert findings({}, {**settings, "Makefile": "lint:\n\truff check .\n"}) == []


@pytest.mark.parametrize("path", FILES)
@pytest.mark.parametrize("text", ["[" * 50_000, "a: &a [*a, *a]\n= {{", "\0"], ids=range(3))
def test_a_broken_file_is_read_without_an_error(path, text):
    assert findings({path: text + " "}, {path: text}) == []


def test_a_new_project_has_no_checks_to_weaken():
    manifest = {"app/pyproject.toml": "[tool.pytest.ini_options]\naddopts = \"-m 'not slow'\"\n"}
    assert "`-m not slow`" in findings({}, manifest)[0].message
    assert findings({}, {**manifest, "app/tests/test_a.py": "def test_a(): go()\n"}) == []
