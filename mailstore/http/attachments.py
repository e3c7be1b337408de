"""The headers with which a stranger's bytes are served, so that no browser runs them."""

import re
from urllib.parse import quote

INERT = "default-src 'none'; sandbox"


def guards(policy: str = INERT) -> dict[str, str]:
    return {
        "Cache-Control": "no-store",
        "Content-Security-Policy": policy,
        "Referrer-Policy": "no-referrer",
        "X-Content-Type-Options": "nosniff",
        "X-DNS-Prefetch-Control": "off",
    }


def attachment_headers(name: str, media_type: str) -> dict[str, str]:
    name = re.sub(r"[\x00-\x1f\x7f/\\\u202a-\u202e\u2066-\u2069]", "_", name)[-200:]
    plain = re.sub(r'[^ -~]|["%]', "_", name)
    return guards() | {
        "Content-Type": media_type,  # here, so that no charset is claimed for it
        "Content-Disposition": f"attachment; filename=\"{plain}\"; filename*=UTF-8''{quote(name)}",
    }
