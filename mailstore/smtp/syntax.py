"""The arguments of MAIL and RCPT (RFC 5321 section 4.1.2)."""

import re
from typing import NamedTuple

# Outlook puts a space after the colon, and some scripts leave out the brackets.
_PATH = re.compile(
    r'(FROM|TO): *+(?:<((?>"(?>[^"\\]|\\.)*+"|[^<>"])*+)>|([^ <>]++))(?: (.*))?', re.I
)
_ROUTE = re.compile(r"\A@[^:]*+:")  # which is ignored (appendix C)
_NEEDLESS_QUOTES = re.compile(r'\A"([\w+-]++(?>\.[\w+-]++)*+)"(?=@)')
_MAIL_PARAMETER = re.compile(r"SIZE=([0-9]{1,20})|BODY=(?:7BIT|8BITMIME)|SMTPUTF8|AUTH=.+", re.I)


class Refusal(Exception):
    """Its text is the reply, after which the session goes on."""


class Sender(NamedTuple):
    address: str  # empty if nothing may come back
    size: int  # as declared (RFC 1870), or 0


def sender_in(argument: str) -> Sender:
    address, parameters = _path("FROM", argument)
    size = 0
    for parameter in parameters:
        if not (known := _MAIL_PARAMETER.fullmatch(parameter)):
            raise Refusal("555 5.5.4 MAIL takes SIZE, BODY, SMTPUTF8 and AUTH")
        size = int(known[1] or size)
    return Sender(address, size)


def recipient_in(argument: str) -> str:
    address, parameters = _path("TO", argument)
    if parameters:
        raise Refusal("555 5.5.4 RCPT takes no parameters")
    return address


def _path(keyword: str, argument: str) -> tuple[str, list[str]]:
    path = _PATH.fullmatch(argument)
    if not path or path[1].upper() != keyword:
        raise Refusal(f"501 5.5.4 The form is {keyword}:<address>")
    address = _ROUTE.sub("", (path[2] or path[3] or "").strip(" "))
    return _NEEDLESS_QUOTES.sub(r"\1", address), (path[4] or "").split()
