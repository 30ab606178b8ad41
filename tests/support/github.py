"""A loopback stand-in for the parts of GitHub's REST API that we use. It refuses what GitHub would."""

import io
import json
import re
import zipfile
from pathlib import Path
from urllib.parse import parse_qsl, urlencode, urlsplit

from tests.support.upstream import Raw, Upstream

REPOSITORY = "acme/shop"
TOKEN = "workflow-token-0123456789"
BOT = {"login": "github-actions[bot]", "type": "Bot"}
PERSON = {"login": "example-user", "type": "User"}
REPOSITORY_ID = 1


def refusal(status, message="Refused", **headers):
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    return Raw(json.dumps({"message": message}).encode(), status, headers)


def event(name, branch="main", fork=False):
    """The variables and the payload of a workflow's run. Pull request 7 comes from the branch `change`."""
    payload = {"repository": {"default_branch": "main", "full_name": REPOSITORY}}
    ref = f"refs/heads/{branch}"
    if name.startswith("pull_request"):
        head = {"ref": "change", "sha": "b" * 40, "repo": {"full_name": "else/shop" if fork else REPOSITORY}}
        payload |= {"number": 7, "pull_request": {"number": 7, "head": head, "base": {"ref": "main"}}}
        ref = "refs/pull/7/merge"
    return {"GITHUB_EVENT_NAME": name, "GITHUB_REF": ref}, payload | {"ref": ref}


class FakeGitHub(Upstream):
    """It answers under a path, as Enterprise Server does. An artifact is `store`/ID/{meta.json,files}."""

    def __init__(self, store):
        super().__init__(self._answer)
        self.api = f"{self.url}/api/v3"
        self.store = Path(store)
        self.store.mkdir(parents=True, exist_ok=True)
        self.comments, self.dispatches, self.unexpected = [], [], []
        self.user = BOT
        self.intercept = lambda seen: None

    def add_comment(self, body, user=PERSON, number=7):
        identity = len(self.comments) + 1
        url = f"https://github.example/{REPOSITORY}/pull/{number}#issuecomment-{identity}"
        self.comments.append({"id": identity, "body": body, "user": user, "html_url": url, "number": number})
        return self.comments[-1]

    def add_artifact(self, name, files, *, branch="main", fork=False, expired=False):
        folder = self.store / str(len(list(self.store.iterdir())) + 1)
        for file, content in files.items():
            (folder / "files" / file).parent.mkdir(parents=True, exist_ok=True)
            (folder / "files" / file).write_bytes(content)
        meta = {"name": name, "branch": branch, "fork": fork, "expired": expired}
        (folder / "meta.json").write_text(json.dumps(meta))

    def artifacts(self):
        """Newest first."""
        folders = sorted(self.store.iterdir(), key=lambda folder: -int(folder.name))
        return [{"id": int(each.name), **json.loads((each / "meta.json").read_text())} for each in folders]

    @property
    def writes(self):
        return [(seen.method, seen.path.split(REPOSITORY)[1]) for seen in self.seen if seen.method != "GET"]

    def _answer(self, seen):
        return self.intercept(seen) or self.serve(seen)

    def serve(self, seen):
        address = urlsplit(seen.path)
        if address.path.startswith("/blobs/"):
            return self._blob(address.path.removeprefix("/blobs/"))
        if seen.headers.get("authorization") != f"Bearer {TOKEN}":
            return refusal(401, "Bad credentials")
        route = f"{seen.method} {address.path.removeprefix('/api/v3').replace(f'/repos/{REPOSITORY}', '~')}"
        for pattern, handler in {
            r"GET /user": self._user,
            r"GET ~": lambda seen, query: {"default_branch": "main"},
            r"GET ~/pulls": self._pulls,
            r"GET ~/issues/(\d+)/comments": self._list_comments,
            r"POST ~/issues/(\d+)/comments": self._write_comment,
            r"PATCH ~/issues/comments/(\d+)": self._write_comment,
            r"GET ~/actions/artifacts": self._list_artifacts,
            r"GET ~/actions/artifacts/(\d+)/zip": self._redirect,
            r"POST ~/actions/workflows/([^/]+)/dispatches": self._dispatch,
        }.items():
            if match := re.fullmatch(pattern, route):
                return handler(seen, dict(parse_qsl(address.query)), *match.groups())
        self.unexpected.append(route)
        return refusal(404, "Not Found")

    def _user(self, seen, query):
        return refusal(403, "Resource not accessible by integration") if self.user is BOT else self.user

    def _pulls(self, seen, query):
        """GitHub drops a `head` filter that lacks the owner, and lists every pull request."""
        pulls = {"acme:other": 3, "acme:change": 7}
        wanted = query.get("head", "")
        return [{"number": number} for head, number in pulls.items() if ":" not in wanted or head == wanted]

    def _page(self, seen, query, items, wrap=lambda items: items):
        size, page = min(int(query.get("per_page", 30)), 100), int(query.get("page", 1))
        following = f"{self.url}{urlsplit(seen.path).path}?{urlencode({**query, 'page': page + 1})}"
        headers = {"link": f'<{following}>; rel="next"'} if page * size < len(items) else {}
        return Raw(json.dumps(wrap(items[(page - 1) * size : page * size])).encode(), 200, headers)

    def _list_comments(self, seen, query, number):
        return self._page(seen, query, [each for each in self.comments if each["number"] == int(number)])

    def _write_comment(self, seen, query, number):
        body = seen.json["body"]
        if len(body) > 65536:
            return refusal(422, "Body is too long (maximum is 65536 characters)")
        if seen.method == "POST":
            return Raw(json.dumps(self.add_comment(body, self.user, int(number))).encode(), 201)
        for comment in self.comments:
            if comment["id"] == int(number):
                comment["body"] = body
                return comment
        return refusal(404, "Not Found")

    def _list_artifacts(self, seen, query):
        listed = [
            {
                "id": each["id"],
                "name": each["name"],
                "expired": each.get("expired", False),
                "created_at": f"2026-01-01T00:{each['id']:02}:00Z",
                "workflow_run": {
                    "repository_id": REPOSITORY_ID,
                    "head_repository_id": REPOSITORY_ID + each.get("fork", False),
                    "head_branch": each["branch"],
                },
            }
            for each in self.artifacts()
            if query.get("name") in (None, each["name"])
        ]
        return self._page(seen, query, listed, lambda items: {"total_count": len(listed), "artifacts": items})

    def _redirect(self, seen, query, artifact):
        return Raw(b"", 302, {"location": f"{self.url}/blobs/{artifact}"})

    def _blob(self, artifact):
        archive, files = io.BytesIO(), self.store / artifact / "files"
        with zipfile.ZipFile(archive, "w") as zipped:
            for file in files.rglob("*"):
                zipped.write(file, file.relative_to(files))
        return Raw(archive.getvalue(), 200, {"content-type": "application/zip"})

    def _dispatch(self, seen, query, workflow):
        self.dispatches.append((workflow, seen.json["ref"]))
        return Raw(b"", 204)
