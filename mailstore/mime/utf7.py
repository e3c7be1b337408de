"""Modified UTF-7, in which IMAP and Maildir spell the names of folders."""

import base64
import re


def encode_utf7(name: str) -> str:
    """IMAP's modified UTF-7 (RFC 3501 section 5.1.3)."""

    def encode(match: re.Match[str]) -> str:
        digits = base64.b64encode(match[0].encode("utf-16-be"), b"+,").rstrip(b"=")
        return f"&{digits.decode()}-"

    return re.sub(r"[^ -~]+", encode, name.replace("&", "&-"))


def decode_utf7(name: str) -> str:
    """Whatever is not modified UTF-7, as in `R&D-team`, stays as it is."""

    def decode(match: re.Match[str]) -> str:
        try:
            return base64.b64decode(f"{match[1]}==", b"+,").decode("utf-16-be") or "&"
        except ValueError:
            return match[0]

    return re.sub(r"&([A-Za-z0-9+,]{3,}|)-", decode, name)
