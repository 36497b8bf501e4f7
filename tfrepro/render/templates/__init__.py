"""Fills the templates in this folder, each of which shows the layout of one document.

Nothing is escaped by itself, since some text is Markdown already. A user's text, or TensorFlow's,
must go through one of the filters `code`, `escape`, `fenced`, `in_a_cell` and `with_spans`.
"""

import functools

import jinja2

from tfrepro.render import markdown


def render(template: str, **data: object) -> str:
    """Fill a template. A name that `data` lacks is an error, and never an empty text."""
    return _environment().get_template(template).render(**data)


@functools.cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("tfrepro.render"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    filters = (markdown.code, markdown.escape, markdown.fenced, markdown.in_a_cell)
    for function in (*filters, markdown.with_spans):
        environment.filters[function.__name__] = function
    return environment
