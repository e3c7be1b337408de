"""Domains as the commands show them."""

from collections.abc import Callable
from dataclasses import asdict
from typing import Any

from rich.filesize import decimal

from mailstore.cli.output.accounts import print_table
from mailstore.mail.model.summaries import rfc3339
from mailstore.service.admin.domain_reports import DomainReport


def domain_json(report: DomainReport) -> dict[str, Any]:
    fields = asdict(report)
    return {**fields.pop("domain"), **fields, "created_at": rfc3339(report.domain.created_at)}


def print_domains(reports: list[DomainReport]) -> None:
    heading = ("DOMAIN", "STATUS", "ACCOUNTS", "ALIASES", "USAGE", "CATCH-ALL")
    print_table([heading, *map(_row, reports)])


def print_domain(report: DomainReport, aliases: dict[str, str]) -> None:
    domain = report.domain
    rows = [("Domain", domain.name), ("Status", _status(report))]
    if not domain.alias_of:
        rows += [
            ("Accounts", _out_of(report.accounts, domain.max_accounts)),
            ("Aliases and groups", _out_of(report.aliases + report.groups, domain.max_aliases)),
            ("Usage", decimal(report.usage)),
            ("Quota allotted", _out_of(report.allotted_quota, domain.total_quota, decimal)),
            ("Default quota", _limit(domain.default_quota, decimal)),
            ("Recipients a day", _limit(domain.daily_recipients, _number)),
            ("Second factor", "required" if domain.requires_second_factor else "optional"),
            ("Catch-all", report.catch_all or "none"),
            ("Alias domains", " ".join(report.alias_domains) or "none"),
            ("Admins", " ".join(report.admins) or "none"),
            *(("Alias", f"{alias} -> {account}") for alias, account in aliases.items()),
        ]
    print_table([*rows])


def _row(report: DomainReport) -> tuple[str, ...]:
    domain = report.domain
    return (
        domain.name,
        _status(report),
        _out_of(report.accounts, domain.max_accounts),
        _out_of(report.aliases + report.groups, domain.max_aliases),
        decimal(report.usage),
        report.catch_all or "",
    )


def _status(report: DomainReport) -> str:
    if report.domain.alias_of:
        return f"alias of {report.domain.alias_of}"
    return "hosted" if report.domain.confirmed else "unconfirmed"


def _number(amount: int) -> str:
    return f"{amount:,}"


def _out_of(used: int, limit: int | None, shown: Callable[[int], str] = _number) -> str:
    return shown(used) if limit is None else f"{shown(used)} of {shown(limit)}"


def _limit(limit: int | None, shown: Callable[[int], str]) -> str:
    return "no limit" if limit is None else shown(limit)
