"""Trimming a 50 MB job log, beside only reading it. `python tests/bench/trimming.py`"""

import resource
import time

from duscode.actors.drivers.hosts.trimming import trim
from duscode.actors.guards.masking import Masker

STAMP = "2027-01-02T10:00:00.1234567Z "
LOGS = {
    "passing tests": f"{STAMP}tests/test_a.py::test_case \x1b[32mPASSED\x1b[0m [ 12%]\n",
    "errors throughout": f"{STAMP}ValueError: no such row\n",
    "many steps": f"{STAMP}##[group]Run make\n{STAMP}done\n" + f"{STAMP}cc -c a.c\n" * 20,
    "progress bars": "Downloading 12%\r",
    "one line": "x",
}


def chunks(text):
    chunk = (text * (65_536 // len(text))).encode()
    return (chunk for _ in range(50_000_000 // len(chunk)))


for name, text in LOGS.items():
    started = time.process_time()
    sum(len(chunk.decode().splitlines()) for chunk in chunks(text))
    read = time.process_time()
    trim(chunks(text), Masker().mask)
    took = time.process_time() - read
    print(f"{name:<18} {took:.2f} s, {took / (read - started):.1f}x splitting it into lines")
print(f"peak memory {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024} MB")
