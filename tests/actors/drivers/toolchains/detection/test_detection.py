import json
import os
import subprocess
import sys

import msgspec
import pytest

from duscode.actors.drivers.toolchains.detection import detect
from duscode.protocol.terms import Recipe

IN_VENV = 'PATH="$PWD/.venv/bin:$PATH" '
PYTEST_TEST = {"tests/test_a.py": "def test_a(): pass\n"}
UNITTEST = "import unittest\nclass A(unittest.TestCase):\n    def test_a(self): pass\n"
PACKAGE = '[build-system]\nrequires = ["hatchling"]\n[project]\nname = "a"\n'


class Files:
    def __init__(self, texts):
        self.paths, self.reads = texts, []

    def read(self, path):
        self.reads.append(path)
        content = self.paths[path]
        return content.encode() if isinstance(content, str) else content


@pytest.fixture
def recipe(tmp_path):
    def detected(texts, *tools):
        for tool in tools:
            (tmp_path / tool).touch(0o755)
        return detect(texts if isinstance(texts, Files) else Files(texts), {"PATH": str(tmp_path)})

    return detected


def workflow(*commands, on="[push]"):
    steps = "".join(f"      - run: {command}\n" for command in commands)
    return {".github/workflows/ci.yml": f"on: {on}\njobs:\n  a:\n    steps:\n{steps}"}


def package(**scripts):
    return json.dumps({"scripts": scripts, "devDependencies": {"a": "1"}})


def said(recipe, *parts):
    return any(all(part in reason for part in parts) for reason in recipe.reasons)


def test_nothing_detected_gives_an_empty_recipe(recipe):
    assert recipe({"README.md": "Hello"}, "python3", "npm", "make") == Recipe()


def test_uv_installs_from_its_lockfile_with_the_groups_that_checks_need(recipe):
    groups = '[dependency-groups]\ntests = ["pytest"]\ndocs = ["sphinx"]\n'
    found = recipe({"pyproject.toml": PACKAGE + groups, "uv.lock": "", **PYTEST_TEST}, "uv")
    assert (found.setup, found.setup_detected) == ("uv sync --frozen --group=tests", True)
    assert found.checks == {"test": f"{IN_VENV}python3 -m pytest"}
    assert said(found, "uv sync", "uv.lock")


def test_pip_gets_test_extras_requirements_and_included_groups(recipe):
    declared = (
        '[project.optional-dependencies]\ntest = ["pytest"]\ngpu = ["torch"]\n'
        '[dependency-groups]\ndev = [{include-group = "db"}]\ndb = ["psycopg>=3"]\n'
    )
    files = {"requirements-dev.txt": "six", "requirements-docs.txt": "sphinx", **PYTEST_TEST}
    setup = recipe({"pyproject.toml": PACKAGE + declared, **files}, "python3").setup
    assert setup.startswith("python3 -m venv .venv && ")
    assert setup.endswith("pip install -e '.[test]' -r requirements-dev.txt 'psycopg>=3'")


def test_an_undeclared_runner_is_installed_with_what_tox_gives_it(recipe):
    tox = "[testenv]\ndeps =\n  pytest\n  pytest-cov>=4\n  py38: mock\n"
    found = recipe({"requirements.txt": "six", "tox.ini": tox, **PYTEST_TEST}, "python3", "pytest")
    assert found.setup.endswith("pip install pytest 'pytest-cov>=4'")


def test_what_tox_installs_for_the_tests_is_installed(recipe):
    tox = (
        "[shared]\ndeps = sybil >= 1  # why\n[testenv]\nextras = fast\n"
        "deps =\n  {[shared]deps}\n  -r{toxinidir}/needs/tests\n"
    )
    declared = PACKAGE + '[project.optional-dependencies]\nfast = ["a"]\ngpu = ["b"]\n'
    files = {"pyproject.toml": declared, "tox.ini": tox, "needs/tests": "six", **PYTEST_TEST}
    setup = recipe(files, "python3").setup
    assert "install -e '.[fast]' -r needs/tests && " in setup
    assert setup.endswith("install pytest 'sybil>=1'")


@pytest.mark.parametrize(
    "files",
    [
        {"requirements.txt": "six==1.16\r\n".encode("utf-16")},
        {"requirements.txt": "-r needs/all.txt", "needs/all.txt": "-r ../requirements.txt\nsix"},
        {"requirements.txt": "-e ./lib"},
        {"pyproject.toml": PACKAGE + 'dynamic = ["dependencies"]'},
    ],
)
def test_dependencies_are_noticed_however_they_are_declared(recipe, files):
    assert "pip install -" in recipe(files | PYTEST_TEST, "python3", "pytest").setup


def test_uv_is_asked_for_a_dev_group_that_it_would_leave_out(recipe):
    groups = '[dependency-groups]\ndev = ["pytest"]\n[tool.uv]\ndefault-groups = []\n'
    found = recipe({"pyproject.toml": PACKAGE + groups, "uv.lock": "", **PYTEST_TEST}, "uv")
    assert found.setup == "uv sync --frozen --group=dev"


def test_poetry_installs_in_the_project_or_says_how_to_get_it(recipe):
    files = {"pyproject.toml": '[tool.poetry.dev-dependencies]\npytest = "*"', **PYTEST_TEST}
    missing = recipe(files, "python3")
    assert (missing.checks, missing.setup) == ({}, None)
    assert said(missing, "pyproject.toml", "pipx install poetry")
    assert recipe(files, "poetry").setup.endswith("rm -f poetry.lock")
    locked = recipe({**files, "poetry.lock": ""}).setup
    assert locked.endswith("IN_PROJECT=true poetry install --no-interaction")


def test_pipenv_installs_in_the_project_unless_another_file_lists_the_dependencies(recipe):
    files = {"Pipfile": '[dev-packages]\npytest = "*"', **PYTEST_TEST}
    assert said(recipe(files, "python3"), "Pipfile", "pipx install pipenv")
    assert recipe(files, "pipenv").setup.endswith("pipenv install --dev --skip-lock")
    locked = recipe({**files, "Pipfile.lock": "{}"}, "pipenv")
    assert locked.setup.endswith("pipenv sync --dev")
    assert locked.checks["test"].endswith("python3 -m pytest")
    assert "pipenv" not in recipe({**files, "requirements.txt": "pytest"}, "pipenv").setup


@pytest.mark.parametrize("test", ["def test_a(): pass\n", UNITTEST])
def test_a_src_project_without_dependencies_needs_no_setup_and_tests_its_own_code(tmp_path, test):
    files = {
        "pyproject.toml": PACKAGE,
        "src/shadowed/__init__.py": "",
        "tests/test_a.py": f"import shadowed\n{test}",
    }
    for path, text in {**files, "installed/shadowed.py": "raise SystemExit(9)"}.items():
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text(text)
    environment = {"PATH": f"{os.path.dirname(sys.executable)}:/bin", "PYTHONPATH": "installed"}
    found = detect(Files(files), environment)
    assert (found.setup, found.setup_detected) == (None, False)
    ran = subprocess.run(
        found.checks["test"], shell=True, cwd=tmp_path, env=environment, capture_output=True
    )
    assert ran.returncode == 0
    assert b"1 passed" in ran.stdout or b"Ran 1 test" in ran.stderr


def test_unittest_is_not_chosen_where_it_would_miss_tests(recipe):
    files = {"tests/a/test_a.py": UNITTEST, "tests/b/test_b.py": UNITTEST, "setup.py": ""}
    assert recipe(files, "python3", "pytest").checks["test"].endswith(" pytest")


def test_django_runs_its_own_runner_unless_the_project_uses_pytest(recipe):
    files = {"manage.py": "import django", "app/tests.py": "", "requirements.txt": "Django\n"}
    assert recipe(files, "python3").checks["test"].endswith("manage.py test --noinput")
    files["requirements.txt"] += "pytest\npytest_django\n"
    assert recipe(files).checks["test"].endswith("-m pytest")


@pytest.mark.parametrize(
    "stated",
    [
        workflow('uv run pytest -x --cov=a -m "not slow" tests', "ruff check --fix"),
        {".gitlab-ci.yml": "t:\n  script:\n  - pytest -m 'not slow' tests\n  - ruff check"},
        {
            ".gitlab-ci.yml": "spec: {inputs: {}}\n---\n.a: &a [pytest -m 'not slow' tests]\n"
            "t: {script: [!reference [pytest, script], *a, ruff check]}"
        },
        {
            "bitbucket-pipelines.yml": "pipelines:\n"
            "  custom: {nightly: [step: {script: [pytest -m slow]}]}\n"
            "  default:\n  - step:\n      script:\n"
            "      - python -m pytest -m 'not slow' tests && ruff check"
        },
        {
            ".gitlab-ci.yml": "default: {before_script: [(cd web && npm ci), ruff check]}\n"
            ".t: {script: [pytest -m 'not slow' tests]}\n.unused: {script: [pytest -m a]}\n"
            ".optional: &o {allow_failure: true, extends: .optional}\n"
            "t: {script: [!reference [.t, script]]}\n"
            "b: {extends: .optional, script: [pytest -m b]}\nc: {<<: *o, script: [pytest -m c]}"
        },
        {
            "bitbucket-pipelines.yml": "definitions: {steps: [step: &a {script: [pytest -m a]}]}\n"
            "pipelines:\n  custom: {nightly: [step: *a]}\n  default:\n"
            "  - step: {script: [pytest -m 'not slow' tests, ruff check]}\n"
            "  - step: {script: [pytest -m b], on-fail: {strategy: ignore}}"
        },
        {"AGENTS.md": "Never run `pytest`.\n```\n$ pytest -m 'not slow' tests\n```\n`ruff check`"},
    ],
)
@pytest.mark.parametrize("dress", [str, lambda text: "\ufeff\n" + text.replace("\n", "\r\n")])
def test_what_the_project_runs_decides_the_checks(recipe, stated, dress):
    files = {"requirements.txt": "pytest\nruff\n", **PYTEST_TEST, **stated}
    found = recipe({path: dress(text) for path, text in files.items()}, "python3")
    assert found.checks == {
        "test": f"{IN_VENV}python3 -m pytest -m 'not slow' tests",
        "lint": ".venv/bin/ruff check --no-fix",
    }
    assert said(found, "`test`", *stated)


@pytest.mark.parametrize("include", ["/ci/test.yml", "[template: a.yml, local: 'ci/*.yml']"])
def test_the_files_that_gitlabs_ci_includes_are_read(recipe, include):
    files = {
        ".gitlab-ci.yml": f"include: {include}\nlint: {{allow_failure: true}}",
        "ci/test.yml": "test: {script: pytest -m 'not slow'}\nlint: {script: ruff check}",
    }
    found = recipe({"requirements.txt": "pytest\nruff\n", **PYTEST_TEST, **files}, "python3")
    assert found.checks == {"test": f"{IN_VENV}python3 -m pytest -m 'not slow'"}
    assert said(found, "`test`", "ci/test.yml")


@pytest.mark.parametrize(
    "stated",
    [
        workflow("pytest -m unit", "pytest -m integration"),
        workflow("pytest -m ${{ matrix.kind }}"),
        workflow("pytest -m nightly", on="[schedule]"),
        workflow("pytest -m ''"),
        workflow("pytest -m integration"),
        workflow("tox", "pytest tests/docker/") | {"tests/docker/test_b.py": ""},
        {"CLAUDE.md": "One file: `pytest tests/test_a.py`"},
    ],
)
def test_a_partial_run_never_narrows_the_check(recipe, stated):
    assert recipe({**PYTEST_TEST, **stated}, "pytest").checks["test"].endswith(" pytest")


def test_a_linter_that_nothing_installs_is_left_out(recipe):
    found = recipe({**PYTEST_TEST, **workflow("mypy .")}, "pytest")
    assert list(found.checks) == ["test"]
    assert said(found, "mypy", "ci.yml", "development dependencies")


@pytest.mark.parametrize(
    ("files", "setup", "tool"),
    [
        ([], "npm install --no-package-lock --no-audit --no-fund", "npm"),
        (["package-lock.json"], "npm ci --no-audit --no-fund", "npm"),
        (["pnpm-lock.yaml"], "pnpm install --frozen-lockfile", "pnpm"),
        (["bun.lock"], "bun install --frozen-lockfile", "bun"),
        (["yarn.lock"], "yarn install --frozen-lockfile", "yarn"),
        (["yarn.lock", ".yarnrc.yml"], "yarn install --immutable", "yarn"),
    ],
)
def test_the_lockfile_picks_the_node_package_manager(recipe, files, setup, tool):
    texts = {"package.json": package(test="jest"), **dict.fromkeys(files, "")}
    assert said(recipe(texts), f"`{tool}` is not installed")
    found = recipe(texts, tool)
    assert (found.setup, found.checks) == (setup, {"test": f"{tool} run test"})


@pytest.mark.parametrize(
    ("script", "why"),
    [
        ('echo "Error: no test specified" && exit 1', "placeholder"),
        ("jest --watch", "watching"),
        ("npm run tidy && jest", "rewrites"),
        ("run-s ti*", "rewrites"),
        ("pnpm run /^tid/", "rewrites"),
        ("jest && npm publish", "publishes"),
        ("docker compose run tests", "Docker"),
    ],
)
def test_an_unfit_script_is_left_out_with_its_reason(recipe, script, why):
    found = recipe({"package.json": package(test=script, tidy="prettier --write .")}, "npm")
    assert found.checks == {}
    assert said(found, "package.json", why)


def test_bun_runs_its_own_runner_where_there_is_no_script(recipe):
    files = {"package.json": package(), "bun.lock": "", "src/a.test.ts": ""}
    assert recipe(files, "bun").checks == {"test": "bun test"}


def test_of_two_lockfiles_the_one_whose_tool_is_installed_counts(recipe):
    files = {"package.json": package(test="jest"), "bun.lockb": "", "package-lock.json": ""}
    assert recipe(files, "npm").checks == {"test": "npm run test"}


def test_a_later_yarn_with_no_lockfile_is_left_out(recipe):
    found = recipe({"package.json": package(test="jest"), ".yarnrc.yml": ""}, "yarn")
    assert (found.checks, said(found, "commit yarn.lock")) == ({}, True)


def test_where_ci_runs_the_parts_of_the_test_script_the_check_is_the_whole(recipe):
    whole = "npm run test:specs && npm run test:unit"
    files = {"package.json": package(**{"test": whole, "test:specs": "a", "test:unit": "b"})}
    found = recipe(files | workflow("npm run test:specs", "npm run test:unit"), "npm")
    assert found.checks == {"test": "npm run test"}


def test_a_folder_with_no_checks_adds_nothing_to_the_roots_setup(recipe):
    files = {"package.json": package(test="jest"), "perf/package.json": package()}
    assert "perf" not in recipe(files | {"perf/package-lock.json": ""}, "npm").setup


def test_a_nested_go_module_is_tested_once(recipe):
    files = dict.fromkeys(("go.mod", "exp/go.mod", "exp/a_test.go", "assets/go.mod"), "")
    assert [*recipe(files, "go").checks.values()] == [
        "go test -v ./...",
        "cd exp && go test -v ./...",
    ]
    files["go.work"] = "use (\n\t.\n\t./exp\n)\n"
    assert recipe(files).checks == {"test": "go test -v ./... ./exp/..."}


def test_an_unfit_script_gives_way_to_the_next_name(recipe):
    scripts = {"test": "jest --watchAll", "test:ci": "vitest"}
    assert recipe({"package.json": package(**scripts)}, "npm").checks == {
        "test": "CI=true npm run test:ci"
    }


def test_workspaces_are_all_tested_without_stopping_at_the_first_failure(recipe):
    files = {
        "package.json": package(test="pnpm -r test"),
        "pnpm-workspace.yaml": "packages:\n  - packages/*\n  - '!packages/old'\n",
        "packages/a/package.json": package(test="jest"),
        "packages/old/package.json": package(test="jest --watch"),
    }
    assert recipe(files, "pnpm").checks == {"test": "pnpm -r --no-bail --stream run test"}
    files["packages/b/package.json"] = package(test="jest --watch")
    assert recipe(files).checks["test"].endswith("--stream --filter=./packages/a run test")


def test_a_task_runner_that_would_start_an_unfit_script_is_passed_over(recipe):
    root = json.dumps({"workspaces": ["p/*"], "scripts": {"lint": "turbo run lint"}})
    files = {"package.json": root, "p/a/package.json": package(lint="eslint .")}
    assert recipe(files, "npm").checks == {"lint": "npm run lint"}
    files["p/b/package.json"] = package(lint="eslint --fix .")
    assert recipe(files).checks["lint"].endswith(" --workspace=./p/a run lint")


def test_workspaces_are_built_first_if_ci_builds_them(recipe):
    root = json.dumps({"workspaces": ["p/*"], "scripts": {"build": "tsc -b"}})
    files = {"package.json": root, "p/a/package.json": package(test="jest")}
    found = recipe({**files, **workflow("npm run build")}, "npm")
    assert found.checks == {"test": "npm run build && npm --workspaces --if-present run test"}


def test_go_and_rust_take_their_options_from_ci(recipe):
    files = {
        "go.mod": "module m\nrequire a.example/b v1.0.0\n",
        "Cargo.toml": "[workspace]\n",
        "Cargo.lock": "",
        **workflow("go test -race ./...", "cargo clippy -- -D warnings", "cargo fmt --check"),
    }
    found = recipe(files, "go", "cargo", "cargo-clippy")
    assert found.setup == "go mod download && cargo fetch --locked"
    assert found.checks == {
        "test-go": "go test -v -race ./...",
        "test-rust": "cargo test --offline --no-fail-fast --workspace",
        "lint": "cargo clippy --offline --workspace -- -D warnings",
    }
    assert said(found, "rustup component add rustfmt")


def test_make_takes_over_only_where_the_project_says_so(recipe):
    makefile = "RUN = uv run\ntest:\n\t$(RUN) pytest\nlint: tools\n\tshellcheck *.sh\n"
    files = {"Makefile": makefile, "requirements.txt": "pytest", **PYTEST_TEST}
    found = recipe(files, "python3", "make")
    assert found.checks == {"test": f"{IN_VENV}python3 -m pytest"}
    assert said(found, "make lint", "shellcheck")
    assert recipe({**files, **workflow("make test")}, "shellcheck").checks == {
        "test": f"{IN_VENV}UV_NO_SYNC=1 make test",
        "lint": f"{IN_VENV}make lint",
    }


def test_a_target_is_judged_with_its_prerequisites(recipe):
    found = recipe({"Makefile": "test: tidy\n\t./run\ntidy:\n\tblack .\n"}, "make")
    assert found.checks == {}
    assert said(found, "make test", "rewrites")


def test_projects_in_folders_get_a_check_each_and_their_names_stay_text(recipe):
    files = {
        "api/go.mod": "module m",
        "web $(x)/package.json": package(test="jest"),
        "examples/demo/package.json": package(test="jest"),
    }
    found = recipe(files, "go", "npm")
    assert sorted(found.checks.values()) == [
        "cd 'web $(x)' && npm run test",
        "cd api && go test -v ./...",
    ]
    assert found.setup.startswith("(cd 'web $(x)' && npm install")


def test_a_name_that_is_not_utf8_stays_out_of_the_recipe(recipe):
    files = {os.fsdecode(b"test_caf\xe9.py"): "", os.fsdecode(b"caf\xe9/go.mod"): "", **PYTEST_TEST}
    assert b"tests/test_a.py" in msgspec.json.encode(recipe(files, "pytest", "go"))


@pytest.mark.parametrize("over", [0, 1])
def test_a_manifest_is_read_up_to_one_mebibyte(recipe, over):
    found = recipe({"package.json": package(test="jest").ljust(2**20 + over)}, "npm")
    assert (bool(found.checks), said(found, "larger than 1 MiB")) == (not over, over)


@pytest.mark.parametrize(
    "text", ["{", "[1]", "[" * 100_000, "a: &a [*a]", '{"scripts": 1}', "x" * 2**21], ids=len
)
def test_malformed_files_never_raise(recipe, text):
    names = ["pyproject.toml", "setup.cfg", "package.json", "Cargo.toml", "Makefile", "go.work"]
    names += [".gitlab-ci.yml", ".github/workflows/ci.yml", "pnpm-workspace.yaml", "AGENTS.md"]
    found = recipe(dict.fromkeys(names, text), "python3", "pnpm", "cargo", "make", "go")
    assert said(found, "pyproject.toml was left out") == (text != "[1]")


def test_scripts_that_call_each_other_are_followed_only_so_far(recipe):
    loop = "npm run test && " * 30 + "jest"
    assert recipe({"package.json": package(test=loop)}, "npm").setup


def test_a_large_project_is_detected_from_a_few_files(recipe):
    files = Files({f"tests/test_{n}.py": "def test_a(): pass" for n in range(20_000)})
    assert "test" in recipe(files, "pytest").checks
    assert len(files.reads) <= 5


@pytest.mark.parametrize(
    ("path", "limit", "root"),
    [
        (".github/workflows/w{:03}.yml", 6, {}),
        ("w{:03}/package.json", 8, {}),
        ("w{:03}/package.json", 200, {"package.json": '{"workspaces": ["*"]}'}),
    ],
)
def test_what_is_past_a_limit_is_named_in_a_few_words(recipe, path, limit, root):
    def detected(count):
        files = {path.format(n): package(test="jest") for n in range(count)}
        return recipe({"w000/package.json": package(test="jest")} | files | root, "npm")

    assert not said(detected(limit), "at most")
    assert said(detected(limit + 50), f"at most {limit} ", f"w{limit:03}", "and 45 more")


def test_importing_detection_loads_no_yaml():
    code = "import sys, duscode.actors.drivers.toolchains.detection; exit('yaml' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_a_toml_key_of_endless_parts_is_not_parsed(recipe):
    notes = recipe({"pyproject.toml": "a." * 1000 + "a = 1"}).reasons
    assert "pyproject.toml was left out, because it cannot be parsed." in notes
