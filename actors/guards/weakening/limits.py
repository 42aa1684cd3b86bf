"""Says whether a limit in a comparison moved outwards, also when it is written as arithmetic."""

import ast
import operator
import re
from collections.abc import Callable, Iterator

from duscode.actors.guards.weakening.source import words_of

_CALLS = (
    (re.compile(r"(?i:less|below|most|under)\w*\("), "<"),
    (re.compile(r"(?i:greater|above|least)\w*\("), ">"),
)
_SIGN = re.compile(r"(?<= )[<>]=?(?= )|(?<=[\w)])[<>]=?(?=[\d.])")
_EDGE = re.compile(r"[()\[\]{},;&|<>=!]|\b(?:and|or|if|assert|for|return)\b")
_MARGIN = re.compile(r"(?i:delta|epsilon|within|similar|close|approx|near)\w{,20}\(")
_NAME = re.compile(
    r"(?<![\w.])[A-Za-z_$][\w.:$]*+(?>(?:\([^()\d]*+\)[\w.]*+|\[[^\[\]]*+\][\w.]*+)*)(\()?"
)
_OPERATORS: dict[type, Callable[[float, float], float]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.truediv,
    ast.Pow: operator.pow,
}
_UNITS = {"Nanosecond": 1e-6, "Microsecond": 1e-3, "Millisecond": 1, "Second": 1e3, "Minute": 6e4}
_TOLERANCE = re.compile(
    r"\b(rel|abs|[ar]tol|\w+_tol|delta|epsilon|threshold|tolerance|places|decimal) ?[=:] ?([\w.-]+)"
)
_DIGITS = re.compile(r"(?:CloseTo\(|AlmostEquals?\([^,]*,)[^,]*, (?=\d+\))")
_ALLOWANCE = re.compile(
    r"\b(?=\w++ ?[:=])(?=\w{,40}?(?i:toleran|margin|epsilon|slack|fudge|leeway|delta|threshold"
    r"|max_?(?:diff|err)|allowed))(\w++)(?:: \w+)? ?:?= ?([^\n;,]{1,80})"
)
_ANY_VALUE = 1000.0
_LONGEST = 400


def wider_limit(old: str, new: str) -> bool:
    """Whether some limit of this code now lets more pass. Strings in it must be emptied.

    Every name is taken to hold the same positive value, so a limit that became a name is unknown.
    """
    if max(len(old), len(new)) > _LONGEST or not (before := list(_limits(old))):
        return False
    after = list(_limits(new))
    for was, now in zip(before, after, strict=True) if len(before) == len(after) else ():
        words = [words_of(" ".join(sides)) - _UNITS.keys() for sides in (was, now)]
        if words[0] <= words[1] or all(word[0].isdigit() for word in words[1] - words[0]):
            try:
                smaller, larger = (
                    a != b and _value(b) - _value(a) for a, b in zip(was, now, strict=True)
                )
                if larger > smaller:
                    return True
            except (SyntaxError, ArithmeticError, ValueError, TypeError):
                continue
    return False


def wider_tolerance(old: str, new: str) -> bool:
    """Whether a comparison of floats is given a larger tolerance, or fewer digits."""
    before, after = (dict(_TOLERANCE.findall(_DIGITS.sub(" places=", one))) for one in (old, new))
    digits = "2" if "CloseTo" in old else "7"
    after = ({"places": digits} if "places" in before else {}) | after
    for name, value in after.items():
        sign, usual = (">", digits) if name in ("places", "decimal") else ("<", "1e-6")
        if wider_limit(f"0 {sign} {before.get(name, usual)}", f"0 {sign} {value}"):
            return True
    return False


def wider_allowance(old: str, new: str) -> str | None:
    """The name of a tolerance that this test code now sets to a larger number."""
    if not _ALLOWANCE.search(new):
        return None
    before, after = (
        {name: "0 < " + re.sub("[?:]", " && 0 < ", x) for name, x in _ALLOWANCE.findall(code)}
        for code in (old, new)
    )
    return next((name for name in after if wider_limit(before.get(name, ""), after[name])), None)


def _limits(code: str) -> Iterator[tuple[str, str]]:
    """Each comparison as what must be smaller, and what must be larger."""
    code = re.sub(r"(?<=[\w\])])!(?= )", "", code)  # TypeScript's mark for "not null".
    for found in _SIGN.finditer(code):
        left, right = _operand(code[: found.start()], -1), _operand(code[found.end() :], 1)
        # In Go, an `if` says when the test fails.
        yield (left, right) if (found[0][0] == "<") != code.startswith("if ") else (right, left)
    for call, sign in _CALLS:
        for found in call.finditer(code):
            smaller, larger = ["0", *_arguments(code[found.end() :])][-2:]
            yield (smaller, larger) if sign == "<" else (larger, smaller)
    for found in _MARGIN.finditer(code):
        arguments = list(_arguments(code[found.end() :]))
        if arguments[1:] and not code.endswith("toBe", 0, found.start()):  # Jest counts digits.
            yield "0", arguments[-1]


def _arguments(code: str) -> Iterator[str]:
    """Without strings, which are names of files or messages."""
    while (argument := _operand(code, 1)).strip():
        if '"' not in argument:
            yield argument
        code = code[len(argument) :].removeprefix(",")


def _operand(code: str, way: int) -> str:
    """The expression at the start of the code, or with `way` -1, at its end."""
    depth = 0
    for edge in list(_EDGE.finditer(code))[::way]:
        step = way * ((edge[0] in "([") - (edge[0] in ")]"))
        if not depth and step <= 0:
            return code[: edge.start()] if way > 0 else code[edge.end() :]
        depth += step
    return code


def _value(operand: str) -> float:
    """A call that is given a number, as in `ms(50)`, is worth that number."""

    def number(name: re.Match[str]) -> str:
        return name[1] or str(_UNITS.get(name[0].rpartition(".")[2], _ANY_VALUE))

    plain = re.sub(r"(?<=\d)_?[fiu](?:\d+|size)\b| as \w+", "", operand.strip())
    return _evaluated(ast.parse(_NAME.sub(number, plain), mode="eval").body)


def _evaluated(node: ast.expr) -> float:
    match node:
        case ast.Constant(int() | float() as number):
            return float(number)
        case ast.UnaryOp(ast.USub(), operand):
            return -_evaluated(operand)
        case ast.BinOp(left, sign, right) if type(sign) in _OPERATORS:
            return _OPERATORS[type(sign)](_evaluated(left), _evaluated(right))
    return _ANY_VALUE
