"""Small actors for trying the kernel by itself."""

import os
import signal
import time
from pathlib import Path

from msgspec import Struct

from duscode.protocol.bus.children import ActorFailed, ChildSpec, Remove, SetAside, Spawn
from duscode.protocol.waits import Wait
from duscode.supervisor.actor import Actor


class Do(Struct, tag=True):
    what: str
    word: str = ""


class Toy(Actor):
    """Does what it is told. What it has to show, it emits as events."""

    accepts = Do | ActorFailed | SetAside

    def handle(self, message):
        if isinstance(message, Do):
            getattr(self, f"do_{message.what}")(message.word)
        else:
            self.turn.emit(f"told.{type(message).__name__}", f"{message.name}: {message.error}")

    def do_say(self, word):
        self.turn.emit("said", word)

    def do_count(self, _):
        count = (self.turn.load("count", int) or 0) + 1
        self.turn.save("count", count)
        self.turn.emit("counted", str(count))

    def do_crash(self, word):
        self.turn.emit("said", "a failed turn commits nothing")
        raise RuntimeError(word)

    def do_hang(self, _):
        while not self.attempt:
            time.sleep(1)
        self.do_say("resumed")

    def do_wait(self, path):
        with self.waiting(Wait("job", "a file")):
            while not Path(path).exists():
                time.sleep(0.01)
        self.do_say("waited")

    def do_work(self, path):
        while not Path(path).exists():
            self.show("working")
            time.sleep(0.01)
        self.do_say("worked")

    def do_acknowledge_twice(self, number):
        self.turn.emit("said", "again")
        self.turn.commit.acks.append(int(number))
        self.commit_so_far()

    def do_garble(self, _):
        self.turn.emit("said", "mended" if self.attempt else None)

    def do_describe(self, name):
        self.do_say(f"{self.environment.get(name)} {os.environ.get(name)}")


class Ball(Struct, tag=True):
    left: int
    back_to: str = ""
    pid: int = 0


class Echo(Actor):
    accepts = Ball

    def handle(self, ball):
        if ball.back_to:
            self.turn.tell(ball.back_to, Ball(ball.left, pid=os.getpid()))


class Timer(Actor):
    """Times one exchange with an echo actor, and emits the seconds."""

    accepts = Do | Ball

    def handle(self, message):
        if isinstance(message, Do):
            self._what, self._began = message.what, time.perf_counter()
            getattr(self, f"do_{message.what}")(message.word)
        elif message.left:
            self.turn.tell(self._echo, Ball(message.left - 1, self.name))
        else:
            self._pid = message.pid
            self.turn.emit(self._what, str(time.perf_counter() - self._began))

    def do_spawn(self, name):
        self._echo = name
        self.turn.order(Spawn(ChildSpec(name, f"{__name__}:Echo")))
        self.do_round_trips(1)

    def do_round_trips(self, count):
        self.turn.tell(self._echo, Ball(int(count) - 1, self.name))

    def do_one_way(self, count):
        for number in range(1, int(count)):
            self.turn.tell(self._echo, Ball(number))
        self.do_round_trips(1)

    def do_restart(self, _):
        os.kill(self._pid, signal.SIGKILL)
        self.do_round_trips(1)

    def do_remove(self, _):
        self.turn.order(Remove(self._echo))
        self.turn.emit("remove", "0")
