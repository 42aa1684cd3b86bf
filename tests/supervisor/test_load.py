"""The load sensors, on made-up readings and control files."""

import os
import subprocess
import sys

import pytest

from duscode.supervisor.load import LoadWatch, Readings, read, usable_cores, worst_strain
from duscode.supervisor.usage import heaviest
from tests.support.shells import write
from tests.support.story import until

MB = 2**20
CALM = Readings(cores=4, load=1, starved=None, free_memory=8000 * MB, free_disk=9000 * MB)
SECOND = {
    "cpu.max": "50000 100000\n",
    "cpu.pressure": "some avg10=91.50 avg60=1.00\nfull avg10=2.00\n",
    "memory.max": f"{100 * MB}\n",
    "memory.current": f"{90 * MB}\n",
    "memory.stat": f"anon 5\ninactive_file {20 * MB}\n",
}
FIRST = {
    "cpu/cpu.cfs_quota_us": "50000\n",
    "cpu/cpu.cfs_period_us": "100000\n",
    "memory/memory.limit_in_bytes": f"{100 * MB}\n",
    "memory/memory.usage_in_bytes": f"{90 * MB}\n",
    "memory/memory.stat": f"inactive_file 1\ntotal_inactive_file {20 * MB}\n",
}


@pytest.mark.parametrize(
    ("readings", "share", "figures"),
    [
        ({"load": 20}, 0.5, "load 20.0 on 4 cores, 5.0 per core; load.maxPerCore is 2.5"),
        ({"load": 320, "host_cores": 64}, 0.5, "load 320.0 on 64 cores"),
        ({"starved": 95}, 0.5, "waits 95% of the time for its 4 cores"),
        ({"free_memory": 100 * MB, "load": 20}, 0, "memory is low (100 MB free)"),
        ({"free_disk": 10 * MB}, 0, "the disk is nearly full (10 MB free)"),
    ],
)
def test_the_worst_strain_gives_its_figures(readings, share, figures):
    strain = worst_strain(CALM._replace(**readings), 2.5, easing=False)

    assert strain.share == share
    assert figures in strain.reason


def test_a_strain_ends_only_well_inside_its_limit_and_a_hosts_load_is_not_the_containers():
    assert not worst_strain(CALM._replace(load=9), 2.5, easing=False)
    assert worst_strain(CALM._replace(load=9), 2.5, easing=True)
    assert not worst_strain(CALM._replace(load=40, host_cores=64), 2.5, easing=True)


@pytest.mark.parametrize(("files", "starved"), [(SECOND, 91.5), (FIRST, None)])
def test_a_containers_limits_are_read_from_either_kind_of_cgroup(tmp_path, files, starved):
    write(tmp_path, files)
    now = read(tmp_path / "not" / "yet", tmp_path)

    assert (now.cores, now.starved, now.free_memory) == (0.5, starved, 30 * MB)
    assert (usable_cores(tmp_path), now.host_cores) == (1, os.cpu_count())


@pytest.mark.parametrize(
    "files", [{}, {"cpu.max": "max 100000"}, FIRST | {"cpu/cpu.cfs_quota_us": "-1"}]
)
def test_with_no_limit_the_cores_are_the_machines(tmp_path, files):
    write(tmp_path, files)

    assert read(tmp_path, tmp_path).host_cores is None
    assert usable_cores(tmp_path) >= 1


def test_without_a_pressure_file_throttled_periods_show_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr("duscode.supervisor.load.LOW_MEMORY_BYTES", 0)
    monkeypatch.setattr("duscode.supervisor.load.LOW_DISK_BYTES", 0)
    watch, reasons = LoadWatch(tmp_path, tmp_path), []
    for periods, held in ((1000, 1000), (1050, 1045), (1051, 1045), (1100, 1046)):
        write(tmp_path, FIRST | {"cpu/cpu.stat": f"nr_periods {periods}\nnr_throttled {held}\n"})
        reasons.append((strain := watch.strain(1e6)) and "90%" in strain.reason)

    assert reasons == [None, True, True, None]


def test_who_uses_the_machine_is_told_by_folder_and_ours_are_marked(tmp_path, monkeypatch):
    monkeypatch.setattr("duscode.supervisor.usage._LEAST_CORES", 0)
    spin = [sys.executable, "-c", "while True: pass"]
    started = [subprocess.Popen(spin, cwd=tmp_path) for _ in range(3)]

    def groups():
        found = (use for use in heaviest([started[0].pid], 1000) if use.folder == str(tmp_path))
        return sorted((use.processes, use.ours) for use in found)

    try:
        until(lambda: groups() == [(1, True), (2, False)], "both groups")
        assert [process.poll() for process in started] == [None] * 3
    finally:
        for process in started:
            process.kill()
            process.wait()
