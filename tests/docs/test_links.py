"""Every relative link of the manual leads somewhere, and every page and picture can be reached."""

import re
from collections import Counter

import pytest
from pages import PAGES, ROOT, prose


def links(page):
    """The file and the anchor of each relative link."""
    for target in re.findall(r"\]\(([^)\s]+)\)", re.sub("`[^`\n]*`", "", prose(page))):
        if not re.match("[a-z]+:", target):
            path, _, anchor = target.partition("#")
            yield ((ROOT / page).parent / path if path else ROOT / page).resolve(), anchor


def anchors(page):
    """As GitHub makes them from the headings."""
    seen = Counter()
    for heading in re.findall("(?m)^#+ (.+)", prose(page)):
        anchor = re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-")
        yield f"{anchor}-{seen[anchor]}" if seen[anchor] else anchor
        seen[anchor] += 1


@pytest.mark.parametrize("page", PAGES)
def test_links_resolve(page):
    broken = [
        f"{path.name}#{anchor}"
        for path, anchor in links(page)
        if not path.exists() or (anchor and anchor not in anchors(path))
    ]
    assert broken == []


def test_the_readme_lists_every_page():
    listed = {path for path, _ in links("README.md")}
    assert [page for page in PAGES[1:] if (ROOT / page).resolve() not in listed] == []


def test_every_picture_is_shown():
    shown = {path for page in PAGES for path, _ in links(page)}
    assert [p.name for p in ROOT.glob("docs/images/*") if p.resolve() not in shown] == []
