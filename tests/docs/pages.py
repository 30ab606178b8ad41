"""The README and the manual, as prose and fenced blocks."""

import re
from dataclasses import dataclass

from tests.support.project import REPOSITORY

PAGES = [
    "README.md",
    "examples/README.md",
    *sorted(f"docs/{path.name}" for path in (REPOSITORY / "docs").glob("*.md")),
]

_FENCED = re.compile(r"^([ >]*)```(\w*)\n(.*?)^\1```$", re.MULTILINE | re.DOTALL)


@dataclass(frozen=True)
class Block:
    page: str
    line: int
    language: str
    text: str

    @property
    def file(self):
        """The file that its first comment names, if any."""
        named = re.match(r"# (\S+\.\w+)\n", self.text)
        return named[1] if named else ""

    def __str__(self):
        return f"{self.page}:{self.line}"


def read(page):
    return (REPOSITORY / page).read_text(encoding="utf-8")


def prose(page):
    return _FENCED.sub("", read(page))


def _blocks(page):
    text = read(page)
    for found in _FENCED.finditer(text):
        margin, language, body = found.groups()
        body = "".join(line[len(margin) :] or "\n" for line in body.splitlines(keepends=True))
        yield Block(page, text.count("\n", 0, found.start()) + 1, language, body)


BLOCKS = [block for page in PAGES for block in _blocks(page)]
YAML = [block for block in BLOCKS if block.language in ("yaml", "yml")]
PYTHON = [block for block in BLOCKS if block.language in ("python", "py")]
WORKFLOWS = [block for block in YAML if block.file.startswith(".github/workflows/")]


def block_of(page, file):
    (block,) = [block for block in BLOCKS if (block.page, block.file) == (page, file)]
    return block
