"""The page's routes: every request passes the checks, and then gets a workspace of its own."""

import contextlib
import threading
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path

import msgspec
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from duscode.cli.web import access, unsubscribe
from duscode.cli.web.actions import Action
from duscode.cli.web.rendering import render
from duscode.cli.web.views import VIEWS, Page
from duscode.cli.workspace import Workspace
from duscode.protocol.errors import DuscodeError, UsageError
from duscode.protocol.inbox.cards import OPEN_CARDS
from duscode.protocol.project import Project

LARGEST_ACTION_BYTES = 100_000
_NO_TOKEN = "The token is missing or out of date. Open the address that `dus web` printed."


class Site:
    def __init__(self, project: Project, token: str) -> None:
        self._project = project
        self._token = token
        self._one_action = threading.Lock()
        self.app = Starlette(
            routes=[
                Mount("/static", StaticFiles(directory=Path(__file__).with_name("static"))),
                Route("/act", self._act, methods=["POST"]),
                Route("/unsubscribe/{code}", self._unsubscribe),
                Route("/unsubscribe/{code}/{choice}", self._unsubscribe, methods=["POST"]),
                *(Route(path, partial(self._show, view)) for path, view in VIEWS.items()),
                Route("/{rest:path}", partial(self._show, _no_such_page)),
            ],
            middleware=[Middleware(BaseHTTPMiddleware, dispatch=self._admit)],
        )

    async def _admit(
        self, request: Request, serve: Callable[[Request], Awaitable[Response]]
    ) -> Response:
        response: Response
        if why := access.why_foreign(request):
            response = PlainTextResponse(why, 403)
        elif access.is_public(request) or access.has_token(request, self._token):
            response = await serve(request)
        elif request.method == "GET":
            response = HTMLResponse(render("locked.html"), 401)
        else:
            response = PlainTextResponse(_NO_TOKEN, 401)
        response.headers.update(access.HEADERS)
        return response

    def _show(self, view: Callable[..., Page], request: Request) -> Response:
        frame = {"project": Path(self._project.places.root).name, "path": request.scope["path"]}
        with contextlib.closing(Workspace(self._project)) as workspace:
            try:
                template, values = view(workspace, **request.path_params)
                waiting = len(workspace.history.raw_under(OPEN_CARDS))
            except (DuscodeError, OSError) as error:
                page = render("problem.html", problem=str(error), **frame)
                return HTMLResponse(page, 404 if isinstance(error, UsageError) else 503)
        return HTMLResponse(render(template, waiting=waiting, **frame, **values))

    def _unsubscribe(self, request: Request) -> Response:
        code, choice = request.path_params["code"], request.path_params.get("choice")
        with self._one_action if choice else contextlib.nullcontext():
            return unsubscribe.respond(self._project.places, code, choice and choice == "mute")

    async def _act(self, request: Request) -> Response:
        body = b""
        try:
            async for chunk in request.stream():
                if len(body := body + chunk) > LARGEST_ACTION_BYTES:
                    return PlainTextResponse("That text is too long. Shorten it.", 413)
            action = msgspec.json.decode(body, type=Action, strict=False)
        except ClientDisconnect:
            return PlainTextResponse("That request broke off. Send it again.", 400)
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            return PlainTextResponse(f"That request is malformed: {error}", 400)
        return await run_in_threadpool(self._do, action)

    def _do(self, action: Action) -> Response:
        with self._one_action, contextlib.closing(Workspace(self._project)) as workspace:
            try:
                return PlainTextResponse(action.do(workspace))
            except (DuscodeError, OSError) as error:
                return PlainTextResponse(str(error), 409)


def _no_such_page(_: Workspace, rest: str) -> Page:
    raise UsageError("There is no such page.")
