"""This pytest plugin lets CI run the suite in two passes, before and after it installs the extras.

The first pass writes down the tests that passed. The second runs all the others, and fails if it
has to skip one, so no test goes unrun.
"""

import json
import os
from pathlib import Path

import pytest

PASSED = Path(os.environ["RAGKIT_PASSED_TESTS"])
IS_SECOND_PASS = PASSED.exists()


def pytest_collection_modifyitems(config, items):
    if IS_SECOND_PASS:
        passed = set(json.loads(PASSED.read_text()))
        config.hook.pytest_deselected(items=[item for item in items if item.nodeid in passed])
        items[:] = [item for item in items if item.nodeid not in passed]


def pytest_sessionfinish(session):
    if hasattr(session.config, "workerinput"):  # xdist's main process has the whole result
        return
    outcomes = session.config.pluginmanager.get_plugin("terminalreporter").stats
    if not IS_SECOND_PASS:
        PASSED.write_text(json.dumps([report.nodeid for report in outcomes.get("passed", [])]))
    elif outcomes.get("skipped"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
