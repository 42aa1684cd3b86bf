import contextlib
import os
import shutil
import signal
import subprocess
import sys
import threading
import tracemalloc

import psutil
import pytest

from duscode.actors.drivers.copies.copy import Copy
from duscode.actors.drivers.shell import keeper, launch, output
from duscode.actors.drivers.shell.shell import Shell
from duscode.actors.guards.masking import MASK
from duscode.protocol.environment import KEY_LIST
from duscode.protocol.errors import DuscodeError
from duscode.protocol.settings import Sandbox, Stall
from duscode.protocol.terms import Recipe
from tests.support.shells import PYTHON, Site, either_way, needs_sandbox, write
from tests.support.story import until

STUBBORN = (
    "mkfifo $TMPDIR/up; "
    "(setsid sh -c 'trap \"\" TERM; echo > $TMPDIR/up; exec sleep 600' &); read x < $TMPDIR/up; "
)


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path)


def processes_in(copy):
    return [each for each in psutil.process_iter(["cwd"]) if each.info["cwd"] == str(copy.path)]


def keeper_of(copy):
    family = psutil.Process().children(recursive=True)
    return next(each for each in family if {str(copy.path), "-S"} <= {*each.cmdline()})


def until_line(job, line):
    while line not in job.output:
        assert job.poll(0.02) is None


@either_way
def test_a_command_gets_its_input_and_reports_its_output_and_exit_code(site, confinement):
    copy = site.copy()
    site.log.write_text("earlier\n")
    command = "pwd -P; cat; echo $DUS_TRACK >&2; printf '\\377'; exit 7"
    ran = site.run(copy, command, confinement, stdin=b"brief\n", variables={"DUS_TRACK": "one"})
    assert (ran.exit_code, ran.timed_out, ran.problem) == (7, False, "")
    assert ran.output == f"{copy.path}\nbrief\none\n\ufffd"
    assert site.log.read_text() == "earlier\n" + ran.output


@either_way
def test_signals_work_as_in_any_shell(site, confinement):
    copy = site.copy()
    assert site.run(copy, "kill -TERM $$", confinement).exit_code == 143
    assert site.run(copy, "yes | head -1", confinement).output == "y\n"


@either_way
def test_keys_stay_out_of_the_environment_and_the_output(site, confinement):
    key, copy = "made-up-0123456789", site.copy()
    site.environment |= {"SOME_API_KEY": key, "LLM": "also-made-up-42", "DB_PASSWORD": "passed-on"}
    site.environment |= {"GIT_DIR": str(site.root / ".git"), KEY_LIST: "LLM"}
    settings = {"sandbox": Sandbox(pass_env=("DB_PASSWORD",))}
    command = (
        f"echo ${{SOME_API_KEY+a}}${{LLM+b}}${{GIT_DIR+c}}${{DB_PASSWORD+d}}; printf {key[:9]}"
    )
    ran = site.run(copy, f"{command}; /bin/echo {key[9:]}", confinement, settings)
    assert ran.output == site.log.read_text() == f"d\n{MASK}\n"


def test_huge_output_is_capped_in_memory_and_in_the_log(site, monkeypatch):
    monkeypatch.setattr(output, "LOG_CHARACTERS", 100_000)
    copy = site.copy()
    tracemalloc.start()
    ran = site.run(copy, "seq 1000000", "off")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3_000_000
    numbers = [int(line) for line in ran.output.splitlines()]
    assert numbers == list(range(1000001 - len(numbers), 1000001))
    assert len(numbers) > 2000
    assert site.log.stat().st_size < 120_000
    assert site.log.read_text().endswith("Its end:]\n" + ran.output)


@either_way
def test_nothing_is_left_when_a_command_ends(site, confinement):
    copy = site.copy()
    with site.shell(copy, confinement) as shell:
        assert shell.run(STUBBORN, log=site.log, timeout=60).exit_code == 0
        assert processes_in(copy) == []


@either_way
@pytest.mark.parametrize("ending", ["timeout", "stop", "close"])
def test_nothing_is_left_when_a_command_is_cut_short(site, confinement, ending):
    copy = site.copy()
    with site.shell(copy, confinement) as shell:
        job = shell.start(STUBBORN + "echo up; sleep 600", log=site.log)
        until_line(job, "up")
        assert len(processes_in(copy)) >= 2
        {"timeout": lambda: job.wait(0), "stop": job.stop, "close": shell.close}[ending]()
        assert processes_in(copy) == []
        assert (job.poll().exit_code, job.poll().timed_out) == (None, ending == "timeout")


@either_way
def test_nothing_is_left_when_the_caller_is_killed(site, confinement):
    copy = site.copy()
    caller = site.caller(copy, STUBBORN + "echo up; sleep 600", confinement)
    with subprocess.Popen(caller, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"up\n"
        started = processes_in(copy)
        assert len(started) >= 2
        process.kill()
    while processes_in(copy):
        psutil.wait_procs(started, timeout=0.02)


def test_nothing_is_left_when_the_keeper_is_killed(site):
    copy = site.copy()
    with site.shell(copy, "off") as shell:
        job = shell.start(STUBBORN + "while echo up; do sleep 0.01; done", log=site.log)
        until_line(job, "up")
        keeper_of(copy).kill()
        assert job.wait(60).was_killed
        until(lambda: not processes_in(copy))


@needs_sandbox
def test_nothing_is_left_when_bubblewrap_is_killed_before_its_sandbox_is_tied_to_it(site):
    untied = 'for word; do shift; [ "$word" = --die-with-parent ] || set -- "$@" "$word"; done'
    write(site.folder, {"bin/bwrap": f'#!/bin/sh\n{untied}\nexec {shutil.which("bwrap")} "$@"\n'})
    (site.folder / "bin/bwrap").chmod(0o755)
    site.environment["PATH"] = f"{site.folder}/bin:{site.environment['PATH']}"
    copy = site.copy()
    with site.shell(copy) as shell:
        job = shell.start("echo up; sleep 600", log=site.log)
        until_line(job, "up")
        (outer,) = (p for p in psutil.Process().children() if str(copy.path) in p.cmdline())
        inside = outer.children(recursive=True)
        outer.kill()
        assert job.wait(60).was_killed
        until(lambda: not {*inside} & {*processes_in(copy)})


def test_the_next_shell_ends_what_was_left_when_caller_and_keeper_were_both_killed(site):
    copy = site.copy()
    caller = site.caller(copy, STUBBORN + "echo $DUS_SLOT; sleep 600", "off")
    with subprocess.Popen(caller, stdout=subprocess.PIPE) as process:
        slot = int(process.stdout.readline())
        process.send_signal(signal.SIGSTOP)
        keeper_of(copy).kill()
        process.kill()
    with contextlib.ExitStack() as held:
        for _ in range(slot + 1):
            held.enter_context(site.shell(copy, "off"))
        until(lambda: not processes_in(copy))


def test_a_slot_of_the_same_path_as_in_a_sandbox_does_not_end_the_command_around_it(tmp_path):
    slot = tmp_path / "slot"
    slot.mkdir()
    marked = {launch.MARK: launch.new_mark(slot / "tmp")}
    with subprocess.Popen(["/bin/cat"], stdin=subprocess.PIPE, env=marked) as command:
        slot.rename(tmp_path / "outside")
        slot.mkdir()
        launch.end_marked(slot / "tmp")
    assert command.returncode == 0


def test_the_keeper_ends_what_it_saw_where_it_cannot_adopt_orphans(site):
    copy = site.copy()
    lifeline, ours = os.pipe()
    script = (
        f"import runpy, sys; keep = runpy.run_path({keeper.__file__!r})['keep']; "
        f"keep({lifeline}, ['/bin/sh', '-c', sys.argv[1]], adopts=False)"
    )
    command = "setsid sh -c 'echo up; exec sleep 600' & wait"
    arguments = [sys.executable, "-c", script, command]
    options = {"cwd": copy.path, "pass_fds": [lifeline], "stdout": subprocess.PIPE}
    with subprocess.Popen(arguments, **options) as process:
        process.stdout.readline()
        os.close(ours)
        assert process.stdout.read() == b""
    os.close(lifeline)


@either_way
def test_a_job_outlives_the_thread_that_started_it(site, confinement):
    copy, jobs = site.copy(), []
    os.mkfifo(copy.path / "go")
    with site.shell(copy, confinement) as shell:
        thread = threading.Thread(target=lambda: jobs.append(shell.start("cat go", log=site.log)))
        thread.start()
        thread.join()
        (copy.path / "go").write_text("alive")
        assert jobs[0].wait(60).output == "alive"


@either_way
def test_output_and_processor_use_are_activity_but_sleep_is_not(site, confinement):
    seen = []

    def note(line):
        seen.append((line, threading.current_thread()))

    with site.shell(site.copy(), confinement, stall=Stall(quiet_seconds=0.1)) as shell:
        busy = shell.start("echo a; echo b; while :; do :; done", log=site.log, on_activity=note)
        while [line for line, _ in seen].count(None) < 3:
            busy.poll(0.1)
        busy.stop()
        assert "b" in dict(seen)
        assert {thread for _, thread in seen} == {threading.current_thread()}
        seen.clear()
        shell.run("sleep 600", log=site.log, timeout=0.4, on_activity=note)
        assert len(seen) <= 1


@either_way
def test_live_shells_have_their_own_slot_ports_and_temporary_folder(site, confinement):
    command = "ls -A $TMPDIR | grep mine; touch $TMPDIR/mine; echo $DUS_SLOT $DUS_PORT_BASE"
    copy = site.copy()
    with site.shell(copy, confinement) as one, site.shell(copy, confinement) as two:
        first, second, again = (
            shell.run(command, log=site.log, timeout=60).output.split() for shell in (one, two, one)
        )
    assert again == ["mine", *first]
    assert len(second) == 2
    assert abs(int(first[1]) - int(second[1])) >= 40
    assert first[0] != second[0]
    assert "mine" not in site.run(copy, command, confinement).output
    assert site.git("status", "--porcelain", cwd=copy.path) == ""
    with pytest.raises(DuscodeError, match="stopped"):
        one.start("true", log=site.log)


@either_way
@pytest.mark.parametrize("command", ["echo \0", "true " + "x" * 3_000_000], ids=["nul", "long"])
def test_a_command_that_cannot_start_is_no_verdict(site, confinement, command):
    ran = site.run(site.copy(), command, confinement)
    assert (ran.exit_code, ran.timed_out) == (None, False)
    assert "could not be run" in ran.problem


def test_a_broken_sandbox_is_no_verdict(site):
    write(site.folder, {"bin/bwrap": "#!/bin/sh\necho 'bwrap: no namespaces' >&2; exit 1\n"})
    (site.folder / "bin/bwrap").chmod(0o755)
    site.environment["PATH"] = f"{site.folder}/bin:{site.environment['PATH']}"
    ran = site.run(site.copy(), "true")
    assert (ran.exit_code, ran.output) == (None, "")
    assert "bwrap: no namespaces" in ran.problem


def test_a_missing_copy_is_no_verdict(site):
    copy = site.copy()
    with Shell(site.terms("off"), Copy(site.folder / "gone", copy.git_dir), {}) as shell:
        assert "is gone" in shell.run("true", log=site.log, timeout=60).problem


@either_way
@pytest.mark.parametrize("venv", ["elsewhere", "My Prój (v2)/.venv"])
@pytest.mark.parametrize("inside", [False, True])
def test_a_copy_tests_its_own_code_despite_an_editable_install(tmp_path, confinement, venv, inside):
    site = Site(tmp_path, {"src/app.py": "WHOSE = 'owner'\n"})
    copy = site.copy(under=site.root / ".worktrees" if inside else None)
    subprocess.run([PYTHON, "-m", "venv", "--without-pip", tmp_path / venv], check=True)
    (packages,) = (tmp_path / venv).glob("lib/*/site-packages")
    (packages / "app.pth").write_text(f"{site.root}/src\n")
    site.environment["PATH"] = f"{tmp_path / venv}/bin:{site.environment['PATH']}"
    write(copy.path, {"src/app.py": "WHOSE = 'copy'\n"})
    script = "import app, os, sys; print(app.WHOSE, os.path.realpath(app.__file__), sys.prefix)"
    ran = site.run(copy, f"python -c '{script}'", confinement)
    assert ran.output == f"copy {copy.path}/src/app.py {tmp_path / venv}\n"


def test_an_unfinished_line_is_activity(site):
    seen = []
    with site.shell(site.copy(), "off", stall=Stall(quiet_seconds=1e6)) as shell:
        job = shell.start("printf .; sleep 600", log=site.log, on_activity=seen.append)
        for _ in range(500):
            if seen or job.poll(0.02):
                break
    assert seen == [None]


def test_only_a_tracks_offline_commands_find_the_detected_venv(site):
    copy, terms = site.copy(), site.terms("off", Recipe({}, "uv sync", setup_detected=True))
    write(copy.path, {".venv/bin/only-here": "#!/bin/sh\n"})
    (copy.path / ".venv/bin/only-here").chmod(0o755)

    def exit_code(*, for_work, network=False):
        with Shell(terms, copy, site.environment, for_work=for_work) as shell:
            return shell.run("only-here", log=site.log, timeout=60, network=network).exit_code

    assert exit_code(for_work=True) == 0
    assert exit_code(for_work=False) == exit_code(for_work=True, network=True) == 127
