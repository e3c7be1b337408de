"""Loads that try to break a bound of the service. Each module's `measure` yields findings."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Finding:
    load: str
    measured: str
    bound: str
    holds: bool
