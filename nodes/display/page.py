"""The frame of a report: one HTML page that needs no other file and runs no script."""

from collections.abc import Sequence
from html import escape
from importlib.resources import files
from string import Template


def page(title: str, body: str, footer: str, subject: str = "") -> bytes:
    """`title` is plain text, and the rest is HTML. The `subject` comes before the title in the browser's tab."""
    template = Template(files(__package__).joinpath("page.html").read_text("utf-8"))
    text = template.substitute(subject=subject and f"{subject}: ", title=escape(title), body=body, footer=footer)
    return text.encode(errors="xmlcharrefreplace")


def html_table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """Each row begins with its own heading. All are HTML."""
    head = "".join(f"<th>{heading}</th>" for heading in ("", *headings))
    body = (f"<tr><th>{title}</th>{''.join(f'<td>{cell}</td>' for cell in cells)}</tr>" for title, *cells in rows)
    return f"<table><tr>{head}</tr>{''.join(body)}</table>"
