"""The commands that set Duscode up and look after it."""

from duscode.cli.arguments import values
from duscode.cli.arguments.declaring import JSON, Argument, Command, OneOf, switch

_KEY = Argument("key", "a setting, as in lead.budgetUsd", metavar="KEY")
_HOST = Argument("host", "its name (default: the remote's host)", nargs="?", metavar="HOST")
_FILE = OneOf(
    switch("--user", "in your file for all projects"),
    switch("--project", "in .duscode/config.json, which is committed"),
)
_CONFIG_ACTIONS = (
    Command(
        "list",
        "config:listing",
        "show each setting in effect, and where it comes from",
        takes=(_FILE, JSON),
    ),
    Command("get", "config:get", "show one setting", ("lead.budgetUsd",), (_KEY, _FILE, JSON)),
    Command(
        "set",
        "config:change",
        "change a setting; with no flag, for you alone in this project",
        ("checks.test 'pytest -q' --project", "mode auto --user"),
        (_KEY, Argument("value", "plain text, or JSON", metavar="VALUE"), _FILE),
    ),
    Command(
        "unset",
        "config:change",
        "take a setting out; with no flag, one that is for you alone in this project",
        ("mode --user",),
        (_KEY, _FILE),
        fixed={"value": None},
    ),
    Command(
        "login",
        "login:login",
        "keep a git host's token in the system keyring; type it at the prompt, or pipe it in",
        ("github.com",),
        (_HOST,),
    ),
    Command("logout", "login:logout", "remove that token", ("github.com",), (_HOST,)),
)

COMMANDS = (
    Command(
        "setup",
        "setup:setup",
        "choose which key or installed agent does the work",
        ("", "opencode"),
        (Argument("engine", "its name (default: list them)", nargs="?", metavar="ENGINE"), JSON),
    ),
    Command(
        "config",
        "config:listing",
        "show or change the settings; log in to a git host",
        ("", "set mode auto --user"),
        (_FILE, JSON),
        _CONFIG_ACTIONS,
    ),
    Command(
        "doctor",
        "doctor:doctor",
        "explain what was detected, and what is missing",
        ("", "--prove"),
        (
            switch("--prove", "make one small, billed call to each model or agent"),
            switch("--notify", "send a test to each channel"),
            JSON,
        ),
    ),
    Command(
        "completion",
        "completion:completion",
        "print the script with which your shell completes dus commands",
        ("bash",),
        (Argument("shell", "your shell", choices=("bash", "zsh", "fish")),),
    ),
    Command(
        "clean",
        "clean:clean",
        "remove what is safe to remove",
        ("--dry-run", "--older-than 7d"),
        (
            switch("--dry-run", "only say what would go"),
            Argument(
                "--older-than",
                "how long logs, transcripts and events are kept (default: 30d)",
                metavar="DURATION",
                type=values.age,
                default="30d",
            ),
            JSON,
        ),
    ),
    Command(
        "up",
        "kernel:up",
        "start the project's supervisor",
        takes=(switch("--foreground", "stay, and keep it up until you end this command"),),
    ),
    Command("down", "kernel:down", "end the supervisor and all that it started"),
    Command("ps", "kernel:ps", "list the supervisor and its actors; start nothing", takes=(JSON,)),
    Command(
        "self-review",
        "self_review:self_review",
        "find needless stops in all your projects",
        ("", "--since 30d"),
        (
            Argument(
                "--since",
                "how far back to look (default: 7d)",
                metavar="DURATION",
                type=values.duration,
                default="7d",
            ),
            JSON,
        ),
    ),
    Command(
        "feedback",
        "self_review:feedback",
        "list the steps that Duscode's rules blocked",
        takes=(switch("--sent", "show only what leaves this machine"), JSON),
    ),
)
