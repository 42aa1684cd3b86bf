"""Projects with real dependencies and services, and no settings of their own."""

import json
import shlex

import pytest

from tests.support.model_server import ModelServer, call
from tests.support.programs import as_owner, postgres, reach_registries
from tests.support.shells import needs_sandbox
from tests.support.story import by_round, problems, row, statuses, track, writing

PYPROJECT = """\
[build-system]
requires = ["flit_core>=3.4"]
build-backend = "flit_core.buildapi"

[project]
name = "till"
version = "1.0"
description = "Adds up prices"
requires-python = ">=3.11"
dependencies = [
    "six",
]

[dependency-groups]
dev = ["pytest"]
"""
PYTHON_PROJECT = {
    "pyproject.toml": PYPROJECT,
    ".gitignore": ".venv/\n__pycache__/\n",
    "src/till/__init__.py": "import six\n\ndef total(prices):\n    return sum(prices)\n",
    "tests/test_total.py": "import till\n\ndef test_total():\n    assert till.total([1, 2]) == 3\n",
}
BREAKS_THEN_MENDS = track(
    "total",
    by_round(
        "sed -i 's/sum(prices)/max(prices)/' src/till/__init__.py",
        "sed -i 's/max(prices)/sum(prices, 0)/' src/till/__init__.py",
    ),
    files=["src/till/__init__.py"],
)


def needing(package):
    """A track that adds a dependency and a test of it, and leaves any lockfile as it is."""
    test = {f"tests/test_{package}.py": f"def test_{package}():\n    import {package}\n"}
    command = f"""sed -i 's/^    "six",/&\\n    "{package}",/' pyproject.toml && {writing(test)}"""
    return track(package, command, files=[*test])


def marks(folder):
    return {path: path.lstat().st_mtime_ns for path in folder.rglob("*")}


def test_a_uv_project_tests_each_copys_own_code_and_locks_what_tracks_add(story):
    reach_registries(story, "uv")
    story.commit(PYTHON_PROJECT)
    as_owner(story, "uv sync")
    story.commit({})
    venv = story.root / ".venv"
    story.env |= {"VIRTUAL_ENV": str(venv), "PATH": f"{venv}/bin:{story.env['PATH']}"}
    before = marks(venv)

    tracks = BREAKS_THEN_MENDS, needing("idna"), needing("mdurl")
    report = story.run(*tracks, shared_files=["pyproject.toml"]).json

    assert "tests/test_total.py::test_total" in problems(report, "total")[0]
    assert problems(report, "idna") == problems(report, "mdurl") == []
    assert row(report, "mdurl")["checks"][0]["tests_run"] == 3
    assert marks(venv) == before
    story.git("merge", "-q", report["branch"])
    as_owner(story, "uv lock --check")


def test_a_pip_project_with_copies_inside_it_adds_nothing_to_the_owners_test_run(story):
    reach_registries(story)
    story.commit(PYTHON_PROJECT)
    story.settings(worktrees={"root": ".worktrees"})

    report = story.run(BREAKS_THEN_MENDS).json

    assert "tests/test_total.py::test_total" in problems(report, "total")[0]
    assert row(report, "total")["verified"]
    assert report["folder"].startswith(f"{story.root}/.worktrees/")
    assert story.git("status", "--porcelain") == ""
    (story.root / "src/six.py").touch()
    assert "1 test collected" in as_owner(story, "PYTHONPATH=src pytest --collect-only -q")


@pytest.mark.parametrize("sandbox", [pytest.param(True, marks=needs_sandbox), False])
def test_the_owners_own_check_in_an_editable_environment_tests_the_copy(story, sandbox):
    reach_registries(story, "uv")
    story.commit(PYTHON_PROJECT)
    venv = story.folder / "environment"
    as_owner(story, f"uv venv {venv} && uv pip install --python {venv} -e . pytest")
    story.env |= {"VIRTUAL_ENV": str(venv), "PATH": f"{venv}/bin:{story.env['PATH']}"}
    story.settings(checks={"test": "pytest"}, sandbox=sandbox)
    before = marks(venv)

    report = story.run(BREAKS_THEN_MENDS).json

    assert "tests/test_total.py::test_total" in problems(report, "total")[0]
    assert marks(venv) == before


def package(name, **needs):
    keys = {"version": "1.0.0", "scripts": {"test": "node --test"}, "dependencies": needs}
    return json.dumps({"name": name, **keys}, indent=2) + "\n"


def node_test(name, truth):
    return f"require('node:test')('{name}', () => require('node:assert').ok({truth}));\n"


def test_in_a_pnpm_workspace_a_dependant_fails_and_two_new_dependencies_land(story):
    reach_registries(story, "pnpm")
    story.commit(
        {
            ".gitignore": "node_modules/\n",
            "package.json": '{"name": "shop", "private": true}\n',
            "pnpm-workspace.yaml": "packages:\n  - packages/*\n",
            "packages/core/package.json": package("core"),
            "packages/core/index.js": "exports.tax = 20;\n",
            "packages/core/core.test.js": node_test("has a tax", "require('./index.js').tax"),
            "packages/app/package.json": package("app", core="workspace:*"),
            "packages/app/app.test.js": node_test("taxes a fifth", "require('core').tax == 20"),
        }
    )
    as_owner(story, "pnpm install")
    story.commit({})
    story.settings(worktrees={"root": ".worktrees"})

    def adding(name, version):
        test = {f"packages/app/{name}.test.js": node_test(name, f"require('{name}')")}
        edit = f"(cd packages/app && npm pkg set dependencies.{name}={version})"
        return track(name, f"{edit} && {writing(test)}", files=[*test])

    rates = (f"echo 'exports.tax = {rate};' > packages/core/index.js" for rate in ("25", "20.0"))
    tax = track("tax", by_round(*rates), files=["packages/core"])
    tracks = tax, adding("ms", "2.1.3"), adding("isarray", "2.0.5")
    report = story.run(*tracks, shared_files=["packages/app/package.json"]).json

    assert "packages/app::taxes a fifth" in problems(report, "tax")[0]
    assert problems(report, "ms") == problems(report, "isarray") == []
    assert row(report, "isarray")["checks"][0]["tests_run"] == 4
    story.git("merge", "-q", report["branch"])
    ran = as_owner(story, "pnpm install --frozen-lockfile && pnpm -r test")
    assert ran.count("taxes a fifth") == 2  # Its heading and its result.


MANAGE = """\
import os, sys
from django.core.management import execute_from_command_line
os.environ["DJANGO_SETTINGS_MODULE"] = "settings"
execute_from_command_line(sys.argv)
"""
SETTINGS = """\
SECRET_KEY = "for tests"
INSTALLED_APPS = ["shop"]
DEFAULT_AUTO_FIELD = "django.db.models.AutoField"
DATABASES = {"default": {"ENGINE": "django.db.backends.postgresql", "NAME": "postgres",
                         "USER": "shop", "HOST": "127.0.0.1", "PORT": %d}}
"""
MODEL = "\n\nclass {}(models.Model):\n    name = models.TextField()\n"
DJANGO_TESTS = """\
import atexit, pathlib
from django.core.management import call_command
from django.test import TestCase
from shop.models import Item

RUNS = pathlib.Path(%r)

class Shop(TestCase):
    def test_migrations_are_complete(self):
        call_command("makemigrations", "--check", "--dry-run")

    def test_red(self):
        self.assertEqual(Item.objects.count(), 1)

    def test_flaky(self):
        with RUNS.open("a") as runs:
            print("run", file=runs)
        self.assertEqual(len(RUNS.read_text().split()) %% 2, 0)
"""


@needs_sandbox
def test_two_migrations_land_in_a_django_project_with_a_flaky_and_a_red_test(story):
    reach_registries(story, "uv")
    with postgres() as port:
        story.commit(
            {
                ".gitignore": ".venv/\n__pycache__/\n",
                "requirements.txt": "django>=5.2,<5.3\npsycopg[binary]\n",
                "manage.py": MANAGE,
                "settings.py": SETTINGS % port,
                "shop/__init__.py": "",
                "shop/models.py": "from django.db import models\n" + MODEL.format("Item"),
                "shop/tests.py": DJANGO_TESTS % str(story.shared / "runs"),
            }
        )
        as_owner(story, "uv venv && uv pip install -r requirements.txt")
        as_owner(story, ".venv/bin/python manage.py makemigrations shop")
        story.commit({})

        def adding(model):
            append = f"printf %s {shlex.quote(MODEL.format(model))} >> shop/models.py"
            command = f"{append} && .venv/bin/python manage.py makemigrations --name more"
            return track(model.lower(), command)

        shared = ["shop/models.py", "shop/migrations"]
        first = story.run(adding("Tag"), adding("Order"), shared_files=shared, expect=3).json
        (card,) = first["cards"]
        assert f"port {port}" in card["question"]
        report = story.answer("service", "allow")

    assert statuses(report) == {"tag": "merged", "order": "merged"}
    assert report["known_failures"] == ["shop.tests.Shop.test_red"]
    for each in report["tracks"]:
        assert each["known_failures"] == ["shop.tests.Shop.test_red"]
        assert each["scorecard"]["problems"] == []
    assert "shop.tests.Shop.test_flaky" in story.dus("report").out
    assert "'0002_more'" in story.show(report, "shop/migrations/0003_more_order.py")


def test_an_agents_new_dependency_is_locked_and_installed_only_after_one_yes(story):
    reach_registries(story, "uv")
    story.commit({"pyproject.toml": PYPROJECT.partition("\n\n")[2], "test_it.py": "def test(): 1"})
    as_owner(story, "uv lock")
    story.commit({})

    def script(request):
        if request.role == "reviewer":
            return call("submit_review", findings=[])
        edit = call("edit_file", path="pyproject.toml", old='"six"', new='"idna"')
        return [call("read_file", path="pyproject.toml"), edit, "Done."][request.step]

    with ModelServer(script) as server:
        story.settings(**server.settings())
        asked = story.run(track("a", False, files=["pyproject.toml"]), expect=3).json
        assert "with the network" in asked["cards"][0]["question"]
        assert "uv.lock" not in story.dus("diff", "a").out
        report = story.answer("approval", "allow")

    assert 'name = "idna"' in story.show(report, "uv.lock")
