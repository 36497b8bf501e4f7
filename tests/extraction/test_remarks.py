"""What the user is told when another package makes the failing call."""

import json
from types import SimpleNamespace

import pytest

from tfrepro.extraction.remarks import on_another_package
from tfrepro.replay.plan import Plan
from tfrepro.replay.record import Record


def remark_on(error, links):
    step = {"id": 1, "order": 2, "kind": "call", "code": "f()", "file": "a.py", "line": 7}
    package = {"name": "addons", "version": "1.0", "file": "addons/a.py", "links": links}
    message = {
        "steps": [step | {"error": [error, "no"]}],
        "scopes": [],
        "failing": 1,
        "is_open": False,
        "sources": {},
        "packages": {"a.py": package},
    }
    record = Record(json.dumps(message), {}, {})
    plan = Plan(record=record, chain=record.failing)
    return " ".join(on_another_package(plan, SimpleNamespace(version="2.22.0")))


@pytest.mark.parametrize(
    ("links", "ending"),
    [
        (["Home, https://a.example", "Bug Tracker, https://b.example"], "is https://b.example"),
        (["Source, https://github.com/a/addons.git"], "is https://github.com/a/addons/issues"),
        (["https://a.example"], "its page is https://a.example"),
        ([], "It names no tracker."),
    ],
)
def test_a_refused_call_is_laid_at_the_package_s_door(links, ending):
    remark = remark_on("TypeError", links)
    assert remark.startswith("The fault is likely that of addons 1.0, at addons/a.py:7")
    assert remark.endswith(ending)


def test_an_error_inside_tensorflow_is_not():
    assert "fault" not in remark_on("InternalError", ["https://a.example"])
