"""Sieve (RFC 5228), the language of mail filters. It decides, and carries nothing out.

    script = compile_script(source)
    outcome = run(script, Message(raw), Envelope(sender, recipient))

Both only compute. Their work is bounded, but for a large script or body it is too much for the
event loop.
"""

from mailstore.sieve.actions import (
    Action,
    Discard,
    FileInto,
    Keep,
    Outcome,
    Redirect,
    Reject,
    Sighting,
    Vacation,
)
from mailstore.sieve.capabilities import CAPABILITIES
from mailstore.sieve.context import Account, Envelope
from mailstore.sieve.errors import RunError, ScriptError
from mailstore.sieve.language import compile_script, run
from mailstore.sieve.limits import MAX_REDIRECTS, MAX_SCRIPT_BYTES
from mailstore.sieve.reading.message import Message
from mailstore.sieve.running.state import Include, Script

__all__ = [
    "CAPABILITIES",
    "MAX_REDIRECTS",
    "MAX_SCRIPT_BYTES",
    "Account",
    "Action",
    "Discard",
    "Envelope",
    "FileInto",
    "Include",
    "Keep",
    "Message",
    "Outcome",
    "Redirect",
    "Reject",
    "RunError",
    "Script",
    "ScriptError",
    "Sighting",
    "Vacation",
    "compile_script",
    "run",
]
