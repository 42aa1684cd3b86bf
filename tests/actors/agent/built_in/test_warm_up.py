import subprocess
import sys

_CHECK = """
import asyncio, gc, psutil, threading
from duscode.actors.agent.built_in.warm_up import warm_up, warm_up_the_rest
before = psutil.Process().net_connections("all")
warm_up("anthropic", "google", "openai")
warm_up_the_rest("anthropic", "google", "openai")
assert threading.active_count() == 1
assert psutil.Process().net_connections("all") == before
loops = [each for each in gc.get_objects() if issubclass(type(each), asyncio.AbstractEventLoop)]
assert all(loop.is_closed() for loop in loops)
"""


def test_warming_up_leaves_nothing_that_a_fork_would_break():
    done = subprocess.run([sys.executable, "-c", _CHECK], capture_output=True, text=True)

    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
