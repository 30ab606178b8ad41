"""One comment for each pull request and suite, edited in place."""

from typing import Any
from urllib.parse import quote

from soundstage.reports.github.api import ATTEMPTS, GitHub, GitHubError, backoff, fields
from soundstage.reports.github.workflow import Workflow


def marker(suite: str) -> str:
    """The comment's first line, which does not show."""
    return f"<!-- soundstage:{quote(suite, safe='')} -->"


def pull_requests(github: GitHub, workflow: Workflow) -> list[int]:
    """The event's own pull request, or the open ones from a dispatched branch."""
    if workflow.pull_request is not None:
        return [workflow.pull_request]
    head = f"{workflow.repository.partition('/')[0]}:{workflow.branch}"
    return [each["number"] for each in github.pages(f"{github.repository}/pulls", state="open", head=head)]


def post_comment(github: GitHub, pull_request: int, suite: str, markdown: str) -> str:
    """Edit the suite's comment, or add it, and give its address."""
    comments = f"{github.repository}/issues/{pull_request}/comments"
    body = {"body": f"{marker(suite)}\n{markdown}"}
    attempt = 0
    while True:
        attempt += 1
        ours = _find(github, comments, marker(suite))
        method, url = ("PATCH", f"{github.repository}/issues/comments/{ours}") if ours else ("POST", comments)
        try:
            return str(fields(github.request(method, url, json=body)).get("html_url", ""))
        except GitHubError as error:
            # A POST that met an outage may have landed, and a comment may be deleted under us: look again.
            if attempt == ATTEMPTS or not (error.status == 404 if ours else error.outage):
                raise
        github.sleep(backoff(attempt))


def _find(github: GitHub, comments: str, first_line: str) -> int | None:
    marked = [each for each in github.pages(comments) if str(each.get("body")).startswith(first_line)]
    people = [each for each in marked if _author(each).get("type") != "Bot"]
    login = _login(github) if people else None
    if login:
        ours = [each for each in people if _author(each).get("login") == login]
    else:
        ours = [each for each in marked if each not in people]
    return int(ours[-1]["id"]) if ours else None


def _author(comment: dict[str, Any]) -> dict[str, Any]:
    return comment.get("user") or {}


def _login(github: GitHub) -> str | None:
    """Whose personal token this is. A workflow's or an app's token is refused, and writes as a bot."""
    try:
        return fields(github.request("GET", f"{github.url}/user")).get("login")
    except GitHubError as error:
        if error.denied:
            return None
        raise
