"""Spots an agent's command or tool that would push, merge, or change a branch's rules."""

import re

_START = r"(?:^|[\s;&|(`'\"/])"
_VALUE = r"""(?>(?:"[^"]{0,300}"|'[^']{0,300}'|\S){1,300})"""
_GIT_OPTION = rf"(?>(?:-[Cc]|--git-dir|--work-tree)\s+{_VALUE}|-{_VALUE})"
_PUSHES = re.compile(
    rf"{_START}git(?:\s+{_GIT_OPTION}){{0,12}}\s+(?:subtree\s+)?(?:push|send-pack)(?![\w-])"
    rf"|{_START}(?:gh\s+pr|glab\s+mr|tea\s+(?:pr|pulls?))\s+(?:merge|accept)\b"
)
_SEARCHES = re.compile(r"\s*(?:grep|rg|git\s+grep)\s[^;&|`$\n]*")
_RULES = re.compile(
    r"(?i)/branches/\S{1,300}/protection|/rulesets?\b|branch[_-]?(?:protection|restriction)"
    r"|protect(?:ed)?[_-]branch|/approval_rules|(?:create|update|delete)\w{0,20}_?ruleset"
    r"|/approval_settings|projects/[^/\s]{1,200}/approvals\b|approvals_before_merge"
    r"|only_allow_merge_if"
)
_CALLS_A_HOST = re.compile(rf"{_START}(?:gh|glab|tea|curl|wget|https?|xh)\s|https?://")

NEVER_PUSHES = (
    "only Duscode pushes or merges, after its guards and checks.",
    "Leave your files as they are. The owner ships them with `dus ship`.",
)


def pushes_or_merges(command: str) -> bool:
    command = command.replace("\\\n", " ")
    return bool(_PUSHES.search(command)) and not _SEARCHES.fullmatch(command)


def command_touches_branch_rules(command: str) -> bool:
    return bool(_RULES.search(command) and _CALLS_A_HOST.search(command))


def tool_touches_branch_rules(tool: str) -> bool:
    return bool(_RULES.search(tool))
