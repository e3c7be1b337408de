"""The checker's report, as the commands show it."""

from mailstore.admin.checking.checker import Report

_LINES = 20  # of each kind, for each account; --json has them all


def describe(address: str, report: Report) -> str:
    count = len(report.differences)
    clean = "clean so far" if report.unchecked else "clean"
    lines = [f"{address}: " + (f"{count:,} difference{'s' * (count > 1)}" if count else clean)]
    for label, texts in (("", report.differences), ("mended: ", report.mended)):
        lines += [f"  {label}{text}" for text in texts[:_LINES]]
        if len(texts) > _LINES:
            lines.append(f"  {label}{len(texts) - _LINES:,} more")
    if report.unchecked:
        lines.append(f"  bodies were not checked: {report.unchecked}")
    if report.bodies_removed is None:
        lines.append("  stray bodies were left, because a replica is away")
    elif report.bodies_removed:
        lines.append(f"  stray bodies removed: {report.bodies_removed:,}")
    return "\n".join(lines)
