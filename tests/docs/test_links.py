"""Each relative link leads to a file and a heading that exist, and the README leads to every page."""

import os
import re

import pytest

from tests.docs.pages import PAGES, prose
from tests.support.project import REPOSITORY


def links(page):
    """Each as a path from the top of the repository, and an anchor."""
    for target in re.findall(r"\]\(([^)\s]+)\)", prose(page)):
        if not re.match(r"\w+:", target):
            path, _, anchor = target.partition("#")
            yield os.path.normpath(os.path.join(os.path.dirname(page), path)) if path else page, anchor


def anchors(page):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES)
def test_every_link_leads_somewhere(page):
    broken = [
        f"{path}#{anchor}"
        for path, anchor in links(page)
        if not (REPOSITORY / path).exists() or (anchor and anchor not in anchors(path))
    ]
    assert broken == []


def test_the_readme_links_to_every_page_of_the_manual():
    assert {page for page in PAGES if page.startswith("docs/")} <= {path for path, _ in links("README.md")}
