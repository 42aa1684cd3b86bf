"""The one page that needs no token. Its link's code lets it mute one channel, and no more."""

import contextlib

from starlette.responses import HTMLResponse, PlainTextResponse, Response

from duscode.actors.drivers.notifications.unsubscribing import channel_for
from duscode.cli.client.channels import tell_inbox
from duscode.cli.web.rendering import render
from duscode.protocol.errors import DuscodeError
from duscode.protocol.places import Places
from duscode.protocol.settings_files import load_settings, user_file, write_setting

_NO_CHANNEL = "This link names no address that reminders go to now, or the settings cannot be read."


def respond(places: Places, code: str, mutes: bool | None = None) -> Response:
    """With None it only shows the button. It quotes no error, since anyone may have asked."""
    with contextlib.suppress(DuscodeError, OSError):
        notify = load_settings(places).settings.notify
        channel = channel_for(places, notify.urls, code)
        if channel and mutes is None:
            muted = channel.id in notify.muted
            return HTMLResponse(render("unsubscribe.html", channel=channel, muted=muted))
        if channel:
            names = [name for name in notify.muted if name != channel.id]
            names += [channel.id] if mutes else []
            write_setting(user_file(places), "notify.muted", names or None)
            tell_inbox()
            return PlainTextResponse("Unsubscribed." if mutes else "Subscribed again.")
    if mutes is None:
        return HTMLResponse(render("problem.html", problem=_NO_CHANNEL), 404)
    return PlainTextResponse(_NO_CHANNEL, 404)
