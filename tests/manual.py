"""The examples of the docs, for the tests that run them."""

from markdown_it import MarkdownIt

from tests.project import REPOSITORY


def blocks(page, language):
    """The text of each fenced block of a page in that language."""
    tokens = MarkdownIt().parse((REPOSITORY / page).read_text(encoding="utf-8"))
    return [token.content for token in tokens if token.type == "fence" and token.info == language]
