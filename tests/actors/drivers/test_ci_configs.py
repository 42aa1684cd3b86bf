import json
import subprocess

import pytest
import yaml

from duscode.actors.drivers.ci_configs import config_for, configs_among
from duscode.actors.drivers.ci_configs.triggers import may_start
from duscode.actors.drivers.toolchains.detection import detect
from duscode.protocol.terms import Recipe
from tests.support.programs import tool

PYPROJECT = '[project]\nname = "a"\nrequires-python = ">=3.12"\ndependencies = ["pytest", "ruff"]\n'
PYTHON = {"pyproject.toml": PYPROJECT + "[tool.ruff]\n", "tests/test_a.py": "def test_a(): 1"}
PACKAGE = json.dumps({"scripts": {"test": "jest", "lint": "eslint ."}, "engines": {"node": ">=20"}})
NODE = {"package.json": PACKAGE, "package-lock.json": "{}"}
PROJECTS = {
    "pip": (PYTHON, "python", "3.12"),
    "uv": ({**PYTHON, "uv.lock": "", ".python-version": "\ufeff3.13\r\n"}, "python", "3.13"),
    "capped": (
        {**PYTHON, "pyproject.toml": PYPROJECT.replace("3.12", "3.9,<3.12")},
        "python",
        "3.9",
    ),
    "npm": (NODE, "node", "20"),
    "pnpm": ({"package.json": PACKAGE, "pnpm-lock.yaml": "", ".nvmrc": "v22.3"}, "node", "22.3"),
    "go": ({"go.mod": "module a\ngo 1.23.0\nrequire b v1.0.0\n", "go.sum": ""}, "go", "1.23"),
    "cargo": ({"Cargo.toml": "", "Cargo.lock": "", "rust-toolchain": "1.80"}, "rust", "1.80"),
    "two": ({**PYTHON, **{f"web/{name}": text for name, text in NODE.items()}}, "python", "3.12"),
}


class Files:
    def __init__(self, files):
        self.paths = files

    def read(self, path):
        return self.paths[path].encode()


@pytest.fixture
def configs(tmp_path, monkeypatch):
    def make(files, recipe=None, programs=("python3", "npm", "pnpm", "go", "cargo")):
        for name in (*programs, *["uv"] * ("uv.lock" in files)):
            (tmp_path / name).touch(0o755)
        with monkeypatch.context() as patch:
            patch.setenv("PATH", str(tmp_path))
            recipe = recipe or detect(Files(files), {"PATH": str(tmp_path)})
            kinds = ("github", "gitlab", "bitbucket")
            return recipe, *(config_for(kind, Files(files), recipe, "trunk") for kind in kinds)

    return make


def bare(command):
    return command.removeprefix("(\n").removesuffix("\n)")


def lint(workflow):
    command = [tool("actionlint"), "-shellcheck=", "-pyflakes=", "-"]
    done = subprocess.run(command, input=workflow.text, text=True, capture_output=True)
    assert done.returncode == 0, done.stdout + workflow.text


@pytest.mark.parametrize("name", PROJECTS)
def test_each_format_has_the_version_a_cached_install_and_a_step_for_each_check(configs, name):
    files, runtime, version = PROJECTS[name]
    recipe, github, gitlab, bitbucket = configs(files)
    commands = list(recipe.checks.values())
    image = f"{'golang' if runtime == 'go' else runtime}:{version}"

    lint(github)
    steps = yaml.safe_load(github.text)["jobs"]["checks"]["steps"]
    assert [step["run"] for step in steps[-len(commands) :]] == commands
    assert steps[1].get("with", {}).get(f"{runtime}-version", steps[1].get("run")).endswith(version)
    assert "hashFiles" in steps[-len(commands) - 2]["with"]["key"]
    assert recipe.setup in steps[-len(commands) - 1]["run"]

    jobs = yaml.safe_load(gitlab.text)
    assert [bare(jobs[f"check:{check}"]["script"][0]) for check in recipe.checks] == commands
    assert jobs["default"]["image"] == image
    assert set(jobs["default"]["cache"]["key"]["files"]) <= set(files)
    assert recipe.setup in "\n".join(jobs["default"]["before_script"])

    pipelines = yaml.safe_load(bitbucket.text)
    (first,) = pipelines["pipelines"]["branches"]["trunk"]
    steps = [each["step"] for each in first.get("parallel", [first])]
    assert [bare(step["script"][-1]) for step in steps] == commands
    assert pipelines["image"] == image
    assert steps[0]["caches"] == list(pipelines["definitions"]["caches"]) != []


def test_the_owners_own_checks_get_the_tools_and_the_install_that_they_lean_on(configs):
    _, github, *_ = configs(PYTHON, Recipe({"test": "pytest -q", "types": "mypy /home/me/a"}))
    install = yaml.safe_load(github.text)["jobs"]["checks"]["steps"][-3]["run"].splitlines()
    assert install[0] == "python3 -m pip install pytest mypy"
    assert "-m venv .venv" in install[-3]
    assert "GITHUB_PATH" in install[-1]
    assert "/home/me/a" in github.notes[-1]


def test_a_set_up_that_fails_half_way_fails_the_job(configs, tmp_path):
    _, github, gitlab, _ = configs({}, Recipe({"test": "true"}, setup="false && ls .venv"))
    install = yaml.safe_load(github.text)["jobs"]["checks"]["steps"][-2]["run"]
    before = "\n".join(yaml.safe_load(gitlab.text)["default"]["before_script"])
    for script in (install, before):
        done = subprocess.run(["/bin/bash", "-ec", script], env={"GITHUB_PATH": tmp_path / "path"})
        assert done.returncode == 1


@pytest.mark.parametrize("check", ["false && true", "! true", "true; ! true"])
def test_a_check_that_fails_where_the_shell_would_go_on_fails_the_job(configs, check):
    _, _, gitlab, bitbucket = configs({}, Recipe({"test": check}))
    (first,) = yaml.safe_load(bitbucket.text)["pipelines"]["branches"]["trunk"]
    for job in (first["step"], yaml.safe_load(gitlab.text)["check:test"]):
        script = "".join(f"{line}\necho\n" for line in job["script"])  # As Bitbucket runs them.
        assert subprocess.run(["/bin/bash", "-ec", script]).returncode == 1


def test_pipenv_is_installed_before_it_is_used(configs):
    files = {"Pipfile": "[packages]\npytest = '*'", "Pipfile.lock": "{}", "test_a.py": "a = 1"}
    _, _, gitlab, _ = configs(files, programs=("python3", "pipenv"))
    default = yaml.safe_load(gitlab.text)["default"]
    assert "python3 -m pip install pipenv" in default["before_script"][:-2]
    assert default["cache"]["key"] == {"files": ["Pipfile.lock", "Pipfile"]}


def test_gitlabs_cache_lies_where_flake8_and_prettier_do_not_look(configs):
    _, _, gitlab, _ = configs(PROJECTS["two"][0])
    jobs = yaml.safe_load(gitlab.text)
    (cached,) = jobs["default"]["cache"]["paths"]
    assert {".duscode", "node_modules"} <= set(cached.split("/"))
    assert all(f.startswith(f"$CI_PROJECT_DIR/{cached}") for f in jobs["variables"].values())


def test_a_command_stays_text(configs):
    command = "echo '${{ secrets.KEY }}' # a: b\ntest -n \"$DUS_SLOT\""
    _, github, gitlab, _ = configs({}, Recipe({"image: x": command}))
    lint(github)
    job = yaml.safe_load(github.text)["jobs"]["checks"]
    assert job["steps"][-1]["run"].startswith("echo '${{ '${{' }} secrets.KEY }}'")
    assert job["env"] == {"DUS_SLOT": "0"}
    assert yaml.safe_load(gitlab.text)["check:image: x"]["script"] == [command]


def test_only_that_hosts_configs_count():
    paths = [".github/workflows/test.yaml", ".github/dependabot.yml", ".gitlab-ci.yml"]
    for kind in ("github", "gitea", "forgejo"):
        assert configs_among(paths, kind) == paths[:1]
    assert configs_among(paths, "bitbucket") == []
    assert configs_among([".forgejo/workflows/a.yml"], "gitea"), (
        "Forgejo's remotes are of that kind."
    )


@pytest.mark.parametrize(
    ("events", "starts"),
    [
        ("push", True),
        ("[release, pull_request_target]", True),
        ("{push: {paths: [src]}}", True),
        ("{push: {branches: ['fix/**']}}", True),
        ("{push: {branches: '**/a'}}", True),
        ("{push: {tags: [v*], branches-ignore: [wip]}}", True),
        ("", True),
        ("{push: {branches: [main, 2]}, schedule: []}", False),
        ("{push: {tags: [v*]}}", False),
        ("[workflow_dispatch]", False),
    ],
)
def test_which_workflows_may_start_for_a_pull_request(events, starts):
    assert may_start(yaml.load(f"on: {events}", yaml.BaseLoader), "fix/a") is starts


def test_submodules_are_checked_out(configs):
    _, github, gitlab, bitbucket = configs({".gitmodules": ""}, Recipe({"test": "make"}))
    lint(github)
    assert "submodules: recursive" in github.text
    assert "GIT_SUBMODULE_STRATEGY: recursive" in gitlab.text
    assert "git submodule update" in bitbucket.text


def test_the_file_is_shown_first_and_never_overwritten(story):
    path = story.root / ".gitlab-ci.yml"
    assert "no checks" in story.dus("ci", "init", "--host", "gitlab", expect=2).err
    story.settings(checks={"test": "make test"})
    story.git("remote", "add", "origin", "git@gitlab.com:group/project.git")
    shown = story.dus("ci", "init", expect=1).out
    assert not path.exists()
    assert story.dus("ci", "init", "--host", "gitlab", "--yes", "--json").json["written"]
    assert path.read_text() == shown
    assert "exists" in story.dus("ci", "init", "--host", "gitlab", "--yes", expect=2).err
