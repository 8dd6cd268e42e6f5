import pytest


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """A test that cannot run here is marked `system`; a skip would hide it."""
    report = yield
    if report.skipped:
        report.outcome, report.longrepr = "failed", f"skipped: {report.longrepr}"
    return report
