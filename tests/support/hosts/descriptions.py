"""Checks a stand-in's traffic against the host's own description of its API.

A request must fit in full. An answer may leave fields out, but those it has must be described,
with the right types. GitHub's description is installed by .ci/run. GitLab's and Bitbucket's are
used only where DUS_HOST_SPECS names a folder that holds them.
"""

import functools
import os
import re
from pathlib import Path

import msgspec
import pytest
from jsonschema import Draft4Validator

from tests.support.programs import TOOLS

_SUBSETS = {"gitlab": "gitlab-v4.subset.json", "bitbucket": "bitbucket-cloud-2.0.subset.json"}
_PREFIXES = {"github": "/api/v3", "gitlab": "", "bitbucket": "/2.0"}
_NOT_DESCRIBED = {
    "github": r"/graphql$|^/storage/",
    "gitlab": r"/user$|/discussions|/notes|/approval_rules$|/repository/files/",
    "bitbucket": r"^/storage/|/src/|^/workspaces/|/comments/\d+$",
}
_SLIPS = r"/merge_requests/\d+/(approvals|reviewers|pipelines)$"
"""GitLab's description gives one object for these lists, and lacks the paid tiers' fields."""
_UNTYPED = ("merge_trains_enabled", "access_level")
"""GitLab's description calls these strings, like any field that its source leaves untyped."""
_FOR_ANY_LIST = {"gitlab": {"page", "per_page"}, "bitbucket": {"q", "page", "pagelen"}}


class _Components(msgspec.Struct):
    schemas: dict[str, msgspec.Raw] = {}
    parameters: dict[str, msgspec.Raw] = {}
    responses: dict[str, msgspec.Raw] = {}


class _Document(msgspec.Struct):
    """Only the parts that are used get decoded, which keeps 13 MB cheap."""

    paths: dict[str, msgspec.Raw]
    definitions: dict[str, msgspec.Raw] = {}
    components: _Components = msgspec.field(default_factory=_Components)


@functools.cache
def _document(kind):
    if kind == "github":
        if not (path := TOOLS / "api.github.com.json").exists():
            pytest.skip(f"{path} is missing: see .ci/run")
    elif kind in _SUBSETS and (folder := os.environ.get("DUS_HOST_SPECS")):
        path = Path(folder, _SUBSETS[kind])
    else:
        return None
    return msgspec.json.decode(path.read_bytes(), type=_Document)


@functools.cache
def _referred(kind, reference):
    *_, group, name = reference.split("/")
    document = _document(kind)
    own = document.definitions if group == "definitions" else getattr(document.components, group)
    return msgspec.json.decode(own[name])


def _resolved(kind, part):
    return _resolved(kind, _referred(kind, part["$ref"])) if "$ref" in part else part


@functools.cache
def _operation(kind, method, path):
    """The operation and its parameters, or None."""
    parts = re.sub(r"(/contents|/refs/branches)/.+", r"\1/name", path).split("/")
    for template in sorted(_templates(kind).get(len(parts), ()), key=lambda t: t.count("{")):
        if all(a[:1] == "{" or a == b for a, b in zip(template.split("/"), parts, strict=True)):
            item = msgspec.json.decode(_document(kind).paths[template])
            if found := item.get(method.lower()):
                parameters = [*item.get("parameters", ()), *found.get("parameters", ())]
                return found, [_resolved(kind, each) for each in parameters]
    return None


@functools.cache
def _templates(kind):
    by_length = {}
    for template in _document(kind).paths:
        by_length.setdefault(template.count("/") + 1, []).append(template)
    return by_length


def _misfits(kind, value, schema, at, whole):
    schema = _resolved(kind, schema)
    if value is None:
        return []
    if choices := schema.get("oneOf") or schema.get("anyOf"):
        return min((_misfits(kind, value, each, at, whole) for each in choices), key=len)
    parts = list(_parts(kind, schema))
    own = {k: v for part in parts for k, v in part.items() if k in ("type", "enum", "maxLength")}
    if whole and (required := [name for part in parts for name in part.get("required", ())]):
        own["required"] = required
    found = [f"{at}: {error.message}" for error in Draft4Validator(own).iter_errors(value)]
    if isinstance(value, list) and "items" in schema:
        found += [m for each in value[:3] for m in _misfits(kind, each, schema["items"], at, whole)]
    fields = {k: v for part in parts for k, v in part.get("properties", {}).items()}
    # Bitbucket's objects are of subtypes that the field's own schema does not list.
    is_open = not fields or (kind == "bitbucket" and parts[-1].get("additionalProperties"))
    for name, each in value.items() if isinstance(value, dict) else ():
        if name in fields:
            described = {} if name in _UNTYPED else fields[name]
            found += _misfits(kind, each, described, f"{at}.{name}", whole)
        elif not is_open:
            found.append(f"{at}: no field {name}")
    return found


def _parts(kind, schema):
    for part in schema.get("allOf", ()):
        yield from _parts(kind, _resolved(kind, part))
    if "allOf" not in schema:
        yield schema


def _schema(kind, holder):
    holder = _resolved(kind, holder or {})
    return holder.get("schema") or holder.get("content", {}).get("application/json", {}).get(
        "schema"
    )


def misfits(kind, requests):
    """A sentence for each way in which the traffic departs from the description."""
    found = set()
    for request in requests if _document(kind) else ():
        path = request.path.removeprefix(_PREFIXES[kind])
        if re.search(_NOT_DESCRIBED[kind], path):
            continue
        at = f"{request.method} {path}"
        if not (described := _operation(kind, request.method, path)):
            found.add(f"{at}: no such call")
            continue
        operation, parameters = described
        names = {each["name"] for each in parameters} | _FOR_ANY_LIST.get(kind, set())
        found |= {f"{at}: no parameter {name}" for name in request.query.keys() - names}
        body = next((each for each in parameters if each["in"] == "body"), None)
        if schema := _schema(kind, body or operation.get("requestBody")):
            found |= {*_misfits(kind, request.json, schema, f"{at} request", whole=True)}
        answer = request.answer
        schema = _schema(kind, operation["responses"].get(str(answer.status)))
        has_data = answer.status < 300 and not isinstance(answer.body, bytes)
        if schema and has_data and not re.search(_SLIPS, path):
            found |= {*_misfits(kind, answer.body, schema, at, whole=False)}
    return sorted(found)
