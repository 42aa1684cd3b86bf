import json

from duscode.actors.drivers.git import Git
from duscode.actors.verification.alterations import changed_scripts, weakened_files
from duscode.protocol.shipping.verification import Subject
from tests.support.story import Story

CHECKS = {"test": "npm test", "data": "test -f data.txt"}


def package(**more):
    scripts = {"test": "node tools/run.js", "start": "node .", **more.pop("scripts", {})}
    return {"package.json": json.dumps({"scripts": scripts, **more})}


def test_only_a_change_to_what_a_check_runs_is_named(tmp_path):
    files = {"tools/run.js": "run()", "data.txt": "1", "test_a.py": "def test_a():\n    assert a\n"}
    story = Story(tmp_path, files=package() | files)
    git = Git(story.places.git_dir)

    def after(files):
        base = git.revision("HEAD")
        head = git.revision(story.commit(files))
        return git, Subject(head, base, base, head), CHECKS

    harmless = package(version="2", scripts={"start": "x"}) | {"data.txt": "2"}
    assert not changed_scripts(*after(harmless))
    edits = package(scripts={"pretest": "rm a"}) | {"tools/run.js": "", ".npmrc": "script-shell=:"}
    edits["test_a.py"] = "def test_a():\n    pass\n"
    assert changed_scripts(*(change := after(edits))) == (".npmrc", "package.json", "tools/run.js")
    assert "test_a.py" in weakened_files(*change)
