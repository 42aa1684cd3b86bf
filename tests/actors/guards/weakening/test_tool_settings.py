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


def with_options(command, settings):
    return {"Makefile": f"check:\n\t{command}\n", "setup.cfg": f"[metadata]\n{settings}\n"}


@pytest.mark.parametrize(
    ("tool", "option", "setting"),
    [
        ("pytest", "--cov shop", "[tool:pytest]\naddopts = -s --cov shop"),
        ("pytest", "-W error", "[tool:pytest]\nfilterwarnings = error"),
        ("pytest", "-m 'not slow'", "[tool:pytest]\naddopts = -m 'not slow'"),
        ("flake8", "--max-line-length=90", "[flake8]\nmax-line-length = 90"),
        ("flake8", "--ignore=E501,W503", "[flake8]\nignore = E501,W503"),
        ("mypy", "--strict", "[mypy]\nstrict = True"),
        ("coverage report", "--fail-under=90", "[coverage:report]\nfail_under = 90"),
    ],
)
def test_an_option_that_moves_between_command_and_settings_is_quiet(tool, option, setting):
    given, set_up = with_options(f"{tool} {option}", ""), with_options(tool, setting)
    assert findings(given, set_up) == findings(set_up, given) == []


@pytest.mark.parametrize(
    ("old", "new", "setting"),
    [
        ("flake8 --max-line-length=90", "flake8", "[flake8]\nmax-line-length = 120"),
        ("flake8 --max-line-length=90", "flake8", "[pycodestyle]\nmax-line-length = 90"),
        ("flake8 --ignore=E501", "flake8", "[flake8]\nignore = E501,F401"),
        ("mypy --strict", "mypy", "[mypy-shop.cart]\nstrict = True"),
        ("mypy --strict", "mypy", "[mypy]\nstrict = False"),
        ("pytest -W error", "pytest", "[tool:pytest]\nfilterwarnings = error::UserWarning"),
        ("pytest --cov-fail-under=90", "pytest", "[coverage:report]\nfail_under = 80"),
        (
            "pytest --cov-fail-under=90",
            "pytest --cov-fail-under=9",
            "[coverage:report]\nfail_under = 90",
        ),
        ("pytest -m unit\n\tpytest", "pytest\n\tpytest", "[tool:pytest]\naddopts = -m unit"),
    ],
)
def test_an_option_that_eases_as_it_moves_is_found(old, new, setting):
    assert findings(with_options(old, ""), with_options(new, setting))


def test_an_exception_to_a_rule_that_is_turned_on_is_quiet():
    before = {"ruff.toml": 'select = ["F"]\n', "a.py": "go(x)\n"}
    after = {"ruff.toml": 'select = ["F", "RUF"]\n', "a.py": "go(x)  # noqa: RUF029\n"}
    assert findings(before, after) == []
    assert findings(before, {**after, "a.py": "go(x)  # noqa: RUF029, F821\n"})
    assert findings(before, {**after, "a.py": "go(x)  # noqa\n"})
    vet = "linters-settings:\n  govet:\n    disable: [shadow]\n"
    assert findings({".golangci.yml": "\n"}, {".golangci.yml": vet})
    assert not findings({".golangci.yml": "\n"}, {".golangci.yml": vet + "    enable-all: true\n"})


def test_a_lint_that_moves_from_the_crate_to_its_manifest_is_quiet():
    before = {"src/lib.rs": "#![deny(unsafe_code)]\nmod a;\n", "Cargo.toml": "\n"}
    after = {**before, "src/lib.rs": "mod a;\n"}
    assert findings(before, after)
    assert not findings(before, {**after, "Cargo.toml": '[lints.rust]\nunsafe-code = "deny"\n'})


def test_a_blanket_mark_that_comes_to_name_its_rule_is_quiet():
    assert said("a.py", "go(x)  # noqa\n", "noqa", "noqa: E501") == ""
    assert said("a.py", "go(x)  # noqa: E501\n", "E501", "E501, F821")


def test_first_settings_that_also_ask_more_are_quiet_unless_a_check_may_run_the_tool():
    settings = {"mypy.ini": "[mypy]\nstrict = True\nignore_missing_imports = True\n"}
    assert not findings({}, settings, {"unit": "pytest"})
    assert findings({}, settings, {"types": "mypy ."})
    assert findings({}, settings, {"all": "tox"})
    assert findings({}, {".coveragerc": "[run]\nbranch = True\nomit = cart.py\n"})


def test_a_rule_may_be_replaced_and_an_exclusion_may_move():
    assert not said(".eslintrc.json", FILES[".eslintrc.json"], "curly", "braces")
    assert said(".eslintrc.json", FILES[".eslintrc.json"], ', "curly": "warn"', "")
    everywhere, in_one = "ignore = F401", "per-file-ignores = a.py: F401"
    assert not said(".flake8", f"[flake8]\n{everywhere}\n", "ignore", "extend-ignore")
    assert said(".flake8", f"[flake8]\n{in_one}\n", in_one, everywhere)
