"""The few facts that only GitHub's GraphQL gives. Each is None where the server lacks it."""

import re
from typing import Any, TypeVar

import msgspec
from msgspec import Struct

from duscode.actors.drivers.hosts.api import MOST_PAGES, Api
from duscode.actors.drivers.hosts.host import HostDown, HostError

T = TypeVar("T")

_RULE = """ref(qualifiedName: $branch) { refUpdateRule { requiredApprovingReviewCount
  requiredStatusCheckContexts requiresConversationResolution requiresCodeOwnerReviews
  requiresLinearHistory requiresSignatures } }"""
_THREADS = """pullRequest(number: $number) { reviewThreads(first: 100, after: $after) {
  pageInfo { hasNextPage endCursor }
  nodes { isResolved comments(first: 1) { nodes { fullDatabaseId } } } } }"""
_DENIED = re.compile(rb'"(FORBIDDEN|INSUFFICIENT_SCOPES)"')
_VARIABLES = {"branch": "String!", "number": "Int!", "after": "String"}


class UpdateRule(Struct, rename="camel"):
    required_approving_review_count: int = 0
    required_status_check_contexts: list[str] = []
    requires_conversation_resolution: bool = False
    requires_code_owner_reviews: bool = False
    requires_linear_history: bool = False
    requires_signatures: bool = False


class Ref(Struct, rename="camel"):
    ref_update_rule: UpdateRule | None = None


class _Page(Struct, frozen=True, rename="camel"):
    has_next_page: bool = False
    end_cursor: str | None = None


class _Comment(Struct, rename="camel"):
    full_database_id: int | str


class _Comments(Struct):
    nodes: list[_Comment]


class _Thread(Struct, rename="camel"):
    is_resolved: bool
    comments: _Comments


class _Threads(Struct, rename="camel"):
    nodes: list[_Thread]
    page_info: _Page = _Page()


class Graph:
    def __init__(self, api: Api, path: str) -> None:
        self._api = api
        self._owner, _, self._name = path.partition("/")
        self._absent = False
        self.denied = False
        """The last question was refused to this login."""

    def classic_rule(self, branch: str) -> Ref | None:
        """What a login that is no admin may see of classic protection."""
        return self._ask(_RULE, Ref, "ref", branch=f"refs/heads/{branch}")

    def has_merge_queue(self, branch: str) -> bool | None:
        fields = "mergeQueue(branch: $branch) { id }"
        found = self._ask(fields, dict[str, Any], branch=branch)
        return None if found is None else bool(found.get("mergeQueue"))

    def viewer(self) -> str | None:
        return self._query("query { viewer { login } }", {}, str, "viewer.login")

    def review_decision(self, number: int) -> str | None:
        fields = "pullRequest(number: $number) { reviewDecision }"
        return self._ask(fields, str, "pullRequest.reviewDecision", number=number)

    def resolved_threads(self, number: int) -> dict[str, bool] | None:
        """By the id of each thread's first comment."""
        resolved: dict[str, bool] = {}
        after = None
        for _ in range(MOST_PAGES):
            at = "pullRequest.reviewThreads"
            if not (page := self._ask(_THREADS, _Threads, at, number=number, after=after)):
                return None
            for thread in page.nodes:
                for first in thread.comments.nodes[:1]:
                    resolved[str(first.full_database_id)] = thread.is_resolved
            if not page.page_info.has_next_page:
                break
            after = page.page_info.end_cursor
        return resolved

    def _ask(self, fields: str, shape: type[T], at: str = "", **variables: object) -> T | None:
        declared = "".join(f", ${name}: {_VARIABLES[name]}" for name in variables)
        query = (
            f"query($owner: String!, $name: String!{declared})"
            f" {{ repository(owner: $owner, name: $name) {{ {fields} }} }}"
        )
        variables |= {"owner": self._owner, "name": self._name}
        return self._query(query, variables, shape, f"repository.{at}".rstrip("."))

    def _query(self, query: str, variables: object, shape: type[T], at: str) -> T | None:
        if self._absent:
            return None
        url = f"{self._api.root.removesuffix('/v3')}/graphql"
        reply = self._api.search(url, {"query": query, "variables": variables})
        self._absent = reply.status in (404, 405, 501)
        self.denied = reply.status == 403 or bool(_DENIED.search(reply.body))
        if (reply.status >= 500 and not self._absent) or b'"RATE_LIMITED"' in reply.body:
            raise HostDown(f"The GraphQL of {self._api.site.name} is failing.", "Try again later.")
        try:
            data = reply.read(dict[str, Any])
            if not reply.ok or data.get("errors"):  # Errors come with the status 200.
                return None
            for key in ("data", *at.split(".")):
                data = data[key]
            return msgspec.convert(data, shape)
        except (HostError, KeyError, TypeError, msgspec.ValidationError):
            return None
