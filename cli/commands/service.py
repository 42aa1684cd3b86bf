"""`dus service`."""

import os
import shlex
from argparse import Namespace

from duscode.actors.drivers.services import Service, attempt, run_all, service_for
from duscode.cli.repl.child import command_line
from duscode.cli.terminal import show, show_json
from duscode.cli.workspace import Workspace


def install(options: Namespace) -> int:
    service = _service(workspace := Workspace())
    advice = _advice(workspace, service)
    if service.file.exists() and not options.no_start:
        attempt(service.stop)
    service.file.parent.mkdir(parents=True, exist_ok=True)
    service.file.write_bytes(service.content)
    by_hand = " && ".join(map(shlex.join, service.start))
    if not options.json:
        then = f" Start it with `{by_hand}`." if options.no_start else ""
        show([[f"Wrote {service.file}.{then}"], *advice])
    if not options.no_start:
        run_all(service.start)
    return _report(service, options, running=not options.no_start)


def status(options: Namespace) -> int:
    service = _service(workspace := Workspace())
    installed = service.file.exists()
    _report(service, options, running=installed and not attempt(service.probe))
    if installed and not options.json:
        show(_advice(workspace, service))
    return 0


def uninstall(options: Namespace) -> int:
    service = _service(Workspace())
    if service.file.exists():
        problem = attempt(service.stop)
        if problem and not attempt(service.probe):
            run_all([service.stop])
        service.file.unlink()
        for command in service.reload:
            attempt(command)
    return _report(service, options, running=False)


def _service(workspace: Workspace) -> Service:
    return service_for(workspace.places, command_line(["up", "--foreground"]), os.environ)


def _report(service: Service, options: Namespace, *, running: bool) -> int:
    installed = service.file.exists()
    if options.json:
        file = str(service.file)
        show_json({"name": service.name, "file": file, "installed": installed, "running": running})
    elif installed:
        show([[f"{service.name} is installed, and {'' if running else 'not '}running."]])
    else:
        show([["No service is installed for this project. `dus service install` adds one."]])
    return 0


def _advice(workspace: Workspace, service: Service) -> list[list[str]]:
    settings = workspace.settings
    token = (
        f"After a reboot the host's token must come from {settings.env_file} (envFile), or from "
        "the `gh` or `glab` login."
        if settings.env_file
        else "The service has none of your shell's keys, and a keyring is locked until you log in. "
        "Put the host's token as NAME=value in a file that only you can read, and run "
        "`dus config set envFile FILE`. A `gh` or `glab` login that is kept in a file works too."
    )
    idle = [] if settings.local_ci.enabled else ["Local CI is off. `dus local-ci on` turns it on."]
    return [[line] for line in (service.at_boot, token, *idle)]
