"""A fleet of real `dus` processes, on hosts that share a bridge and no folder of the story.

with Hosts(story) as hosts:
    hosts.join("a")
"""

import contextlib
import ctypes
import json
import os
import shlex
import shutil
import subprocess

import psutil
import pytest

from tests.support.story import DUS, until

SCHEDULER = "10.77.0.1"


class Host:
    """Network and mount namespaces, which last as long as their first process."""

    def __init__(self, script="true"):
        command = ["unshare", "--net", "--mount", "sh", "-ec", f"{script}; echo up; exec cat"]
        self._holder = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert self._holder.stdout.readline() == b"up\n"
        self.pid = self._holder.pid
        self.run("ip link set lo up")

    def enter(self, *, files=True):
        return ["nsenter", "--target", str(self.pid), "--net", *["--mount"] * files, "--wd=/"]

    def run(self, script, **options):
        subprocess.run([*self.enter(), "sh", "-ec", script], check=True, **options)

    @contextlib.contextmanager
    def network(self):
        """Sockets that this thread makes meanwhile lie on this host."""
        setns = ctypes.CDLL(None).setns
        with open("/proc/thread-self/ns/net") as ours, open(f"/proc/{self.pid}/ns/net") as theirs:
            assert setns(theirs.fileno(), 0) == 0
            try:
                yield
            finally:
                setns(ours.fileno(), 0)

    def close(self):
        self._holder.communicate()


class Hosts:
    """The story's `dus` runs on the first host, beside the scheduler."""

    def __init__(self, story):
        if os.getuid() or not shutil.which("ip"):
            pytest.skip("Network namespaces need root, and iproute2")
        self.story, self.owner = story, Host()
        self.nodes, self._hosts, self._programs = {}, {}, []
        self.owner.run(
            f"ip link add name hub up type bridge; ip address add {SCHEDULER}/24 dev hub"
        )
        story.program = story.folder / "dus"
        entering = shlex.join(self.owner.enter(files=False)[:-1])
        story.program.write_text(f'#!/bin/sh\nexec {entering} {shlex.quote(DUS)} "$@"\n')
        story.program.chmod(0o755)
        story.settings(fleet={"scheduler": SCHEDULER})
        story.dus("fleet", "init")
        self.scheduler = story.spawn("fleet", "scheduler")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for program in [*self._programs, self.scheduler.process]:
            program.kill()
            program.wait()
        self.story.dus("down")
        self.story.program = DUS
        for host in [*self._hosts.values(), self.owner]:
            host.close()

    def invitation(self, name):
        with open(self.story.dus("fleet", "invite", name).out.strip(), "rb") as file:
            return file.read()

    def join(self, *names, slots=1):
        for name in names:
            self.nodes[name] = self.start(name, self.invitation(name), slots)
        self.joined(*names)

    def joined(self, *names):
        for name in names:
            while "has joined" not in (line := self.nodes[name].stderr.readline()):
                assert line, f"{name} ended"

    def start(self, name, certificate, slots=1):
        """Its commands find its name in `$NODE`. The story's folder is empty there."""
        folder, number = self.story.folder, len(self._hosts) + 2
        host = self._hosts[name] = Host(f"mount -t tmpfs none {shlex.quote(str(folder))}")
        self.owner.run(
            f"ip link add name {name}-end master hub up type veth peer name eth0 netns {host.pid}"
        )
        host.run(f"ip address add 10.77.0.{number}/24 dev eth0; ip link set eth0 up")
        env = {**self.story.env, "NODE": name}
        settings = shlex.quote(json.dumps({"load": {"maxPerCore": 1000}}))
        config = "$HOME/.config/duscode"
        host.run(
            f"mkdir -p {config}; echo {settings} > {config}/config.json; cat > $HOME/node.pem",
            env=env,
            input=certificate,
        )
        words = ["fleet", "join", SCHEDULER, f"--slots={slots}", f"--cert={env['HOME']}/node.pem"]
        command = [*host.enter(), DUS, *words]
        self._programs.append(subprocess.Popen(command, env=env, stderr=subprocess.PIPE, text=True))
        return self._programs[-1]

    def cut_off(self, name):
        self.owner.run(f"ip link set {name}-end nomaster")

    def commands(self, program):
        nodes = (psutil.Process(node.pid) for node in self.nodes.values())
        children = (child for node in nodes for child in node.children(recursive=True))
        return [child for child in children if _arguments(child)[:1] == [program]]

    def running(self, name, words):
        """Waits for a command of that node with these arguments."""

        def found():
            children = psutil.Process(self.nodes[name].pid).children(recursive=True)
            return [child for child in children if _arguments(child) == words.split()]

        return until(found, f"`{words}` on {name}")[0]


def _arguments(process):
    try:
        return process.cmdline()
    except psutil.Error:
        return []
