"""System programs that some tests need, and the advice that ends a run in which some were missing.

A skip whose reason is "NAME is missing: COMMAND" adds its command to that advice.
"""

import os
import shutil
from collections import Counter

import pytest

APT = "apt-get install "
IS_MISSING = " is missing: "


def need(program, install):
    """The path of `program`; without it the test is skipped with the line that installs it."""
    path = _find(program)
    if path is None:
        pytest.skip(f"{program}{IS_MISSING}{install}")
    return path


def need_all(packages):
    """Takes each program's Debian package, and names all that are missing, not just the first."""
    if missing := [program for program in packages if not _find(program)]:
        install = APT + " ".join(packages[program] for program in missing)
        pytest.skip(f"{' and '.join(missing)}{IS_MISSING}{install}")


def _find(program):
    return shutil.which(program, path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")


def _one_command(commands):
    """Debian's packages come first, since npm may be among them."""
    apt = {command for command in commands if command.startswith(APT)}
    packages = sorted({name for command in apt for name in command.removeprefix(APT).split()})
    sudo = "sudo " if os.geteuid() else ""
    first = [f"{sudo}{APT}--no-install-recommends {' '.join(packages)}"] if packages else []
    return " && ".join([*first, *sorted(set(commands) - apt)])


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_terminal_summary(terminalreporter):
    """It wraps pytest's own summary, so as to come after a long list of failures."""
    yield
    commands, other_reasons = [], Counter()
    for report in terminalreporter.stats.get("skipped", []):
        reason = report.longrepr[2].removeprefix("Skipped: ")
        if command := reason.partition(IS_MISSING)[2]:
            commands.append(command)
        else:
            other_reasons[reason] += 1
    if commands or other_reasons:
        terminalreporter.section("skipped tests", yellow=True)
    for reason, count in other_reasons.most_common():
        terminalreporter.line(f"{count} skipped: {reason}")
    if commands:
        terminalreporter.line(f"{len(commands)} skipped for missing programs. To install them:")
        terminalreporter.line(f"    {_one_command(commands)}")
