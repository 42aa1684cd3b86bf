"""One real Gitea for each test process, on loopback, and a runner for its Actions."""

import atexit
import base64
import contextlib
import functools
import os
import pwd
import shutil
import socket
import subprocess
import tempfile
from datetime import UTC, datetime
from pathlib import Path

import httpx2
import yaml

from tests.support.hosts.hub import PEOPLE
from tests.support.programs import tool
from tests.support.story import until

_PASSWORD = "only-for-tests"
_CONFIG = """RUN_USER = {user}
WORK_PATH = {folder}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
PATH = {folder}/gitea.db
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 20000
[repository]
ROOT = {folder}/repositories
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[cron.update_checker]
ENABLED = false
[migrations]
ALLOWED_DOMAINS = localhost
[indexer]
ISSUE_INDEXER_TYPE = db
[log]
LEVEL = Warn
"""


@functools.cache
def gitea_server():
    return Server(os.path.realpath(tool("gitea")))


class Server:
    def __init__(self, program):
        self.folder = folder = Path(tempfile.mkdtemp(prefix="gitea-"))
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        self.url = f"http://127.0.0.1:{port}"
        user, how = pwd.getpwuid(os.getuid()), {}
        if not user.pw_uid:  # Gitea refuses to run as root, whose folders others cannot enter.
            user = pwd.getpwnam("nobody")
            how = {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []}
            program = shutil.copy(program, folder / "gitea")
        config = folder / "app.ini"
        config.write_text(_CONFIG.format(user=user.pw_name, folder=folder, port=port))
        for each in (folder, config):
            os.chown(each, user.pw_uid, user.pw_gid)
        env = {"HOME": str(folder), "USER": user.pw_name, "PATH": os.environ["PATH"]}
        how |= {"cwd": folder, "env": env, "stdin": subprocess.DEVNULL}
        gitea = [program, "-c", config]
        subprocess.run([*gitea, "migrate"], check=True, stdout=subprocess.DEVNULL, **how)
        admin = ["--username", "admin0", "--password", _PASSWORD, "--email", "admin@example.com"]
        create = [*gitea, "admin", "user", "create", "--admin", "--must-change-password=false"]
        subprocess.run([*create, *admin], check=True, stdout=subprocess.DEVNULL, **how)
        with (folder / "web.log").open("wb") as log:
            self._process = subprocess.Popen([*gitea, "web"], stdout=log, stderr=log, **how)
        self.client = httpx2.Client(base_url=self.url, trust_env=False, timeout=120)
        atexit.register(self._stop)
        until(self._is_up, "Gitea to start")
        self.tokens = {name: self._add_person(name) for name in PEOPLE}

    def call(self, method, path, body=None, by="owner", allow=()):
        headers = {"authorization": f"token {self.tokens[by]}"}
        response = self.client.request(method, f"/api/v1{path}", json=body, headers=headers)
        if response.status_code in allow:
            return None
        assert response.is_success, (path, response.status_code, response.text)
        return response.json() if response.content else True

    def _add_person(self, name):
        person = {"username": name, "email": f"{name}@example.com", "password": _PASSWORD}
        person["must_change_password"] = False
        made = self.client.post("/api/v1/admin/users", json=person, auth=("admin0", _PASSWORD))
        assert made.is_success, made.text
        path, token = f"/api/v1/users/{name}/tokens", {"name": "tests", "scopes": ["all"]}
        return self.client.post(path, json=token, auth=(name, _PASSWORD)).json()["sha1"]

    def _is_up(self):
        assert self._process.poll() is None, (self.folder / "web.log").read_text()
        with contextlib.suppress(httpx2.TransportError):
            return self.client.get("/api/healthz").is_success

    def _stop(self):
        self.client.close()
        self._process.kill()
        self._process.wait()


class Runner:
    """Takes the jobs with one label. Gitea hands out the oldest first, which then runs too."""

    def __init__(self, server, repo, label):
        self._client, self._headers, self._tasks = server.client, {}, {}
        token = server.call("POST", f"{repo}/actions/runners/registration-token")["token"]
        asked = {"name": label, "token": token, "labels": [label], "version": "1"}
        runner = self._call("Register", asked)["runner"]
        self._headers = {"x-runner-uuid": runner["uuid"], "x-runner-token": runner["token"]}

    def start(self, commit):
        def fetched():
            if task := self._call("FetchTask", {"tasksVersion": "0"}).get("task"):
                self._tasks[task["context"]["sha"]] = task
            return commit in self._tasks

        if commit not in self._tasks:
            until(fetched, f"a job for {commit}")

    def finish(self, commit, passed, log):
        self.start(commit)
        task, now = self._tasks.pop(commit), datetime.now(UTC).isoformat()
        rows = [{"time": now, "content": line} for line in log.splitlines() or [""]]
        self._call("UpdateLog", {"taskId": task["id"], "index": "0", "rows": rows, "noMore": True})
        ended = {"result": "RESULT_SUCCESS" if passed else "RESULT_FAILURE", "stoppedAt": now}
        (job,) = yaml.safe_load(base64.b64decode(task["workflowPayload"]))["jobs"].values()
        steps = [ended | {"id": n, "logLength": len(rows)} for n in range(len(job["steps"]))]
        self._call("UpdateTask", {"state": ended | {"id": task["id"], "steps": steps}})

    def _call(self, method, body):
        path = f"/api/actions/runner.v1.RunnerService/{method}"
        response = self._client.post(path, json=body, headers=self._headers)
        assert response.is_success, (method, response.text)
        return response.json()
