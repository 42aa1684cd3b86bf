"""Sorts the owner's sentences into lasting instructions, unclear ones and one-off requests.

It reads English only. A wrong save would bend every later task, so whatever is in doubt is asked.
"""

import re
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from duscode.actors.knowledge.own_words import Sentence, sentences_of
from duscode.actors.knowledge.shelves import Reach
from duscode.actors.knowledge.vocabulary import strange_words

LONGEST_INSTRUCTION = 500
LONGEST_TYPED = 2000
"""A longer message was probably pasted in part, so nothing in it is saved unasked."""
LONGEST_READ = 20_000


def _any(*patterns: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![\w-])(?:{'|'.join(patterns)})(?![\w-])", re.IGNORECASE)


_POLITE = (
    r"^(?:(?:and|also|oh|ok|okay|so|but|please|pls|hey|dus|btw|ps|note|important|thanks|just"
    r"|one more thing|new rule|rule|maybe|perhaps"
    r"|remember(?: to| that)?|make sure(?: to| that)?|be sure to"
    r"|i(?: want| need|'d like| would like) you to|(?:can|could|would) you|you(?: should| must)?"
    r"|we(?: should| must)?|let's|(?:in|for|on|across) (?:this|all|every|any)(?: of)?(?: my)? \w+"
    r")[ ,:]+){0,6}"
)
FOR_GOOD = _any(
    r"from (?:now|here|today|this point) (?:on(?:wards?| out)?|forwards?)",
    r"(?:^|(?<=, )|(?<=and )|(?<=also )|(?<=but ))"
    r"(?:(?:going|moving) forwards?|in (?:the )?future)",
    r"(?:going|moving) forwards?(?=\W*$)",
    r"(?:for|in|on) (?:all|every|any) future \w+",
    r"henceforth|as a (?:general )?rule|make it a (?:rule|habit)|standing (?:instruction|rule)",
    r"starting (?:now|today)|^new rule(?=:)|(?<=, )(?:permanently|for good)(?=\W*$)",
    r"^(?:in|for|across) (?:all(?: of)? my|every) (?:project|repo\w*?)s?(?=,)",
)
_HABIT = re.compile(
    _POLITE + r"(?:(?:whenever|(?:every|each|any) ?time) (?:you|i (?:ask|say|tell|give))\b"
    r"|i (?:always|never|don't ever) want you to\b|(?:always|never|(?:don't|do not) ever)\b(?!-)"
    r"(?! (?:mind|on|the|a|an|seen|had|been|heard|got|thought|\w{2,}[^e]ed|\w+[^suy]s)\b))",
    re.IGNORECASE,
)
_HEDGED = _any(
    r"for (?:now|the (?:time being|moment)|a while)|until (?:further notice|i say)|maybe|perhaps",
    r"might|probably|i guess|i think|this (?:week|month|sprint)|temporarily|until",
)
_PREFERENCE = re.compile(
    _POLITE + r"(?:i(?:'d| would)? (?:\w+ly |always )?(?:prefer|rather)|i usually like"
    r"|i (?:don't like|hate) (?:(?:it )?when you|(?!the|this|that|it|how)\w+)"
    r"|for the rest of the (?:week|month|sprint)|(?:stop|quit) \w+ing|next time|by default"
    r"|generally|in general|usually|normally"
    r"|we (?:don't|do not|only) (?:use|write|allow)|remember to(?! always| never)|keep in mind)\b"
    r"|^(?!(?:it|that|this|the|we're|i'm|looks|fine|good|ok)\b).*"
    r"\b(?:for (?:now|the time being|the moment)|until further notice|in general\W*$)",
    re.IGNORECASE,
)
_ONCE = _any(
    r"this (?:time|once|one)|just once|only once|(?<!from )(?<!starting )today|tonight|right now",
    r"(?:for|in|on|during) th(?:is|e current) (?:task|pr|pull request|change|run|request|session"
    r"|ticket|fix|branch|commit|file|function|test|script|refactor\w*|migration|conversation|chat)",
)
_ASKS_FOR = re.compile(r"(?:\w+[ ,]+)?(?:can|could|would|will) you\b", re.IGNORECASE)
_ABOUT_THE_OWNER = _any(
    r"me|repl(?:y|ies)|answers?|respond|ask|explain|explanations?|apolog\w+|speak|talk|emojis?",
    r"your \w+|summar\w+|concise|brief|blunt|terse|verbose|dus|duscode|plans?",
)
_CONDUCT = _any(
    r"you|git|tests?|commit\w*|push|branch\w*",
    r"merging|merge (?:to|into|commits?|without)|rebase|squash|prs?|pull requests?|review\w*",
    r"lint\w*|format\w*|type (?:hint|check|annotation)\w*|docstrings?|comments?|docs|changelog",
    r"readme|dependenc\w+|librar\w+|packages?|functions?|variables?|class(?:es)?|imports?|code",
    r"indent\w*|tabs|semicolons?|quotes|spelling|naming|migrations?|refactor\w*|mocks?|style",
    r"every file|edit|touch|modify|document|(?:this|my|every) (?:repo|project)\w*|codebase",
    r"components?|licen[cs]e|coverage|hardcode",
    r"(?:use|run|prefer) (?:_+|make|go|git|p?npm|yarn|bun|uv|pip|poetry|cargo|pytest|ruff|mypy"
    r"|black|eslint|prettier|jest|vitest|typescript|var|const|the checks)",
    r"[a-z]+_case|[a-z]+-case|camelcase|\.?[a-z]+/[\w./]*|conventions?|bug fix\w*",
)
_PRODUCT = _any(
    r"users?|customers?|visitors?|admins?|guests?|pages?|buttons?|screens?|sidebar|banner|modal",
    r"dialog|menu|form|cart|checkout|orders?|invoices?|prices?|emails?|notifications?|endpoints?",
    r"(?:show|send)(?! me)|display|hide|redirect",
    r"(?<!early )returns?|charge|expires?|cache|retry|reject|uploads?",
    r"exports?(?<!default exports)|dashboard|accounts?|jobs?|carts?|rows?|sorte?d?(?! imports)",
    r"requests?(?<!pull request)(?<!pull requests)|status|timeout|the (?:app|api|server|cli|job)",
)
_OF_MANNER = re.compile(
    r"\W*(?:(?:please|pls|also|ok|and|we|you|should|must|i want you to|make sure to|only)\W+){0,4}"
    r"(?:always|never|don't|do not|no|stop|use|prefer|avoid|keep|stick|follow|write|name|put|be|say"
    r"|start|begin|end|sign|prefix|wrap|run|check|mention|include|target)\b",
    re.IGNORECASE,
)
_OTHER_SUBJECT = re.compile(
    r"\W*(?:the|it|this|that|there|they|our|my|i|all|every|each|new|only|\w+[^suy\W]s)\b"
    r"|.*\b(?<!you )(?<!we )(?:should|must|will|shall|needs? to|ha(?:s|ve) to|is|are)\b",
    re.IGNORECASE,
)
_TO_DUS = _any(
    r"your?|(?:tell|ask|asking|give|call|address|to|with) me",
    r"(?:this|my|every) (?:repo|project)\w*|codebase",
)
_OF_MEANS = _any(r"use|prefer|avoid|stick|follow|target")
_ON_A_CONDITION = _any(r"when(?:ever)?|if|(?<!named )after|before|while|once|unless")
_ON_AN_EVENT = _any(_ON_A_CONDITION.pattern + r" (?:the|an?|it|its)(?! fix| code| commit)")
_A_CHOICE = _any(r"instead of|rather than|over|not")
_EVERYWHERE = _any(r"(?:all|every|any)(?: of)?(?: my)? (?:project|repo\w*)s?", r"globally")
_HERE = _any(r"(?:this|the) (?:repo\w*|project|codebase)", r"(?<!from )here", r"\w+/\w*")
_TASK_BEFORE = re.compile(r"(?:[,;]| -+| and)(?: (?:and|but|also))* $", re.IGNORECASE)
_TASK_AFTER = re.compile(
    r"(?:[,;]| and| but) (?:and |but )?(?:(?:now|for now|right now|first)\b,? \w"
    r"|(?:please |also )?(?:fix|implement|build|create|add|finish|remove|rename|convert) "
    r"(?:the|an?|this|that) (?!tests?\b|changelog|docstring|comment))",
    re.IGNORECASE,
)


class Heard(NamedTuple):
    kind: Literal["lasting", "unclear"]
    text: str
    reach: Reach


def instructions_in(message: str) -> Iterator[Heard]:
    """One-off requests, and words that are not the owner's own, give nothing."""
    sentences = list(sentences_of(message[:LONGEST_READ], FOR_GOOD))
    # Beside a task, "never use X" may be meant for that task alone.
    has_a_task = any(_is_a_task(sentence.bare) for sentence in sentences)
    for whole in sentences:
        said, bare = _without_its_task(whole)
        if len(said) <= LONGEST_INSTRUCTION and (kind := _kind_of(bare, has_a_task)):
            kind = kind if len(message) <= LONGEST_TYPED else "unclear"
            yield Heard(kind, " ".join(said.split()), _reach_of(bare))


def without_pastes(message: str, pasted: Iterable[str]) -> str:
    """A short piece that lays down nothing itself, such as a path, stays in its sentence."""
    for piece in filter(None, map(str.strip, pasted)):
        if "\n" in piece or any(instructions_in(piece)):
            message = message.replace(piece, "\n> [pasted]\n\n")
    return message


def _kind_of(bare: str, has_a_task: bool) -> Literal["lasting", "unclear"] | None:
    if _ONCE.search(bare) or (bare.endswith("?") and not _ASKS_FOR.match(bare)):
        return None
    rest = FOR_GOOD.sub("", bare)
    conduct = _CONDUCT.search(rest) or _ABOUT_THE_OWNER.search(rest)
    product, hedged = _PRODUCT.search(rest), _HEDGED.search(rest)
    if FOR_GOOD.search(bare):
        if len(rest.split()) < 2:
            return None
        # "The job runs the tests" is about the product. "The tests go in..." is about the work.
        subject = " ".join(re.findall(r"[\w-]+", rest)[:3])
        ours = _CONDUCT.search(subject) or _ABOUT_THE_OWNER.search(subject)
        of_the_work = ours or _OF_MANNER.match(rest) or (conduct and not _OTHER_SUBJECT.match(rest))
        # The owner has said that it lasts, so only what it is about is in doubt.
        means = bool(_OF_MEANS.search(subject))
        spare: int = bool(means or (conduct and _OF_MANNER.match(rest)))
        spare += bool(means and (conduct or _A_CHOICE.search(rest)))
        sure = of_the_work and _is_about_the_work(rest, spare) and not (hedged or product)
        return "lasting" if sure else "unclear"
    if _PREFERENCE.search(bare):
        return "unclear"
    if product and not conduct:
        return None
    if _HABIT.match(bare):
        sure = conduct and not (product or hedged) and (_names_its_reach(bare) or not has_a_task)
        return "lasting" if sure and _is_about_the_work(rest, 0) else "unclear"
    return None


def _is_about_the_work(bare: str, spare: int) -> bool:
    """`spare` words may be strange, and more in what is plainly said to Dus."""
    if _TO_DUS.search(bare):
        return strange_words(bare) <= spare + 2
    spare = 0 if _ON_A_CONDITION.search(bare) else spare
    return strange_words(bare) <= spare and not _ON_AN_EVENT.search(bare)


def _is_a_task(bare: str) -> bool:
    return len(bare.split()) > 2 and not (FOR_GOOD.search(bare) or _HABIT.match(bare))


def _without_its_task(sentence: Sentence) -> Sentence:
    """Of "Fix X, and from now on do Y", the second half."""
    if not (marker := FOR_GOOD.search(sentence.bare)):
        return sentence
    leads = len(sentence.bare[marker.end() :].split()) > 1
    start = marker.start() if leads and _TASK_BEFORE.search(sentence.bare, 0, marker.start()) else 0
    start = 0 if _HERE.search(sentence.bare[:start]) or _ONCE.search(sentence.bare) else start
    after = _TASK_AFTER.search(sentence.bare, marker.end() + 4)
    return Sentence(*(text[start : after.start() if after else None] for text in sentence))


def _names_its_reach(bare: str) -> bool:
    return bool(_EVERYWHERE.search(bare) or re.search(r"(?i)this (repo|project|codebase)", bare))


def _reach_of(bare: str) -> Reach:
    """In doubt, the narrower."""
    personal = _ABOUT_THE_OWNER.search(bare) and not _HERE.search(bare)
    return "user" if personal or _EVERYWHERE.search(bare) else "project"
