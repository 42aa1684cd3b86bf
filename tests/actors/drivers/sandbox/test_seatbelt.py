"""Reads the generated macOS profile rule by rule. The last rule that matches wins."""

import contextlib
import json
import re
import sys
from pathlib import Path

import pytest

from duscode.actors.drivers.sandbox.confinement import Confinement
from duscode.actors.drivers.shell.slots import Slot
from duscode.protocol.settings import Sandbox
from tests.support.shells import Site, write

RULE = re.compile(r'^\((allow|deny) ([\w* -]+?)(?: \(subpath (".*")\))?\)$', re.MULTILINE)


def allows(profile, operation, path):
    verdict = None
    for rule, operations, folder in RULE.findall(profile):
        named = any(operation.startswith(each.rstrip("*")) for each in operations.split())
        if (named or operations == "default") and (
            not folder or Path(path).is_relative_to(json.loads(folder))
        ):
            verdict = rule
    return verdict == "allow"


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path / 'a "quoted\\ name')


def profile_for(site, copy, monkeypatch, rules):
    with contextlib.ExitStack() as held, monkeypatch.context() as patch:
        slot = Slot(site.places.user_runtime)
        held.callback(slot.release)
        patch.setattr(sys, "platform", "darwin")
        sandbox = Confinement(site.terms(sandbox=rules), copy, site.environment, slot)
        program = sandbox.launch(["true"], held, named=[], network=False, cache=None).program
        assert program[-4:-2] == ["/usr/bin/sandbox-exec", "-p"]
        return program[-2], slot


def test_the_profile_has_the_same_bounds_as_on_linux(site, monkeypatch):
    write(site.home, {".ssh/id_test": "", ".npmrc": "_authToken=abc\n"})
    copy, other = site.copy(), site.copy("w-two")
    copy.tmp.mkdir(parents=True)
    profile, slot = profile_for(site, copy, monkeypatch, Sandbox())
    writable = [copy.path / "new", copy.tmp / "new", slot.tmp / "new"]
    readable = [copy.path / ".git", copy.path / ".duscode/new", copy.git_dir, site.home / "notes"]
    hidden = [site.home / ".ssh/id_test", site.home / ".npmrc", other.path, site.places.journal]
    hidden += [site.places.runtime / "bus"]
    paths = [*writable, *readable, *hidden]
    assert [path for path in paths if allows(profile, "file-write-data", path)] == writable
    assert [path for path in paths if allows(profile, "network-outbound", path)] == writable
    assert [path for path in paths if not allows(profile, "file-read-data", path)] == hidden


def test_the_profile_opens_only_the_allowed_ports_and_the_copys_own(site, monkeypatch):
    copy = site.copy()
    profile, slot = profile_for(site, copy, monkeypatch, Sandbox(ports=(5432,)))
    own = range(slot.port_base, slot.port_base + 40)
    assert re.findall(r'remote ip "(.*?)"', profile) == [f"localhost:{n}" for n in (5432, *own)]
    assert '(remote ip "*:*")' in profile_for(site, copy, monkeypatch, Sandbox(network=True))[0]
