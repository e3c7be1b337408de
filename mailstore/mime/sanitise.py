"""HTML mail made safe to show: it runs nothing, submits nothing and fetches nothing unasked.

The result keeps the sender's style sheets, so it belongs in a frame of its own.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from urllib.parse import unquote

import nh3

from mailstore.mime.css import Styles
from mailstore.mime.html_text import html_from_text, text_from_html, unescape
from mailstore.mime.markup import TooIntricate, regularise

_TAG_NAMES = """
a abbr address article aside b bdi bdo big blockquote br caption center cite code col colgroup
dd del details dfn div dl dt em figcaption figure font footer h1 h2 h3 h4 h5 h6 header hr i img
ins kbd li main mark nav ol p pre q rp rt ruby s samp section small span strike strong sub
summary sup table tbody td tfoot th thead time tr tt u ul var wbr
"""
_INERT_ATTRIBUTES = """
align aria-hidden aria-label bgcolor border bordercolor cellpadding cellspacing class clear
color colspan dir face height hidden hspace id lang noshade nowrap open reversed role
rowspan scope size span start style title type valign value vspace width
"""
_TAGS = set(_TAG_NAMES.split())
_ATTRIBUTES = {
    "*": set(_INERT_ATTRIBUTES.split()),
    "a": {"href", "name"},
    "img": {"alt", "src", "srcset"},
    **{tag: {"background"} for tag in ("table", "tr", "td", "th")},
}
_ANY_ATTRIBUTE = set[str]().union(*_ATTRIBUTES.values())
# What the old attributes of <body> mean.
_BODY_RULES = {
    "bgcolor": "body{{background-color:{}}}",
    "background": 'body{{background-image:url("{}")}}',
    "text": "body{{color:{}}}",
    "link": "a{{color:{}}}",
}

# Both slashes are needed: a browser reads "https:/v1/account" as relative.
_WEB_URL = re.compile(r"(https?:)?//[^/\\]", re.IGNORECASE | re.ASCII)
_CONTACT_URL = re.compile(r"(mailto|tel):", re.IGNORECASE | re.ASCII)
_DATA_IMAGE = re.compile(r"data:image/(png|gif|jpe?g|webp|avif|bmp)[;,]", re.IGNORECASE | re.ASCII)
_IGNORED_IN_URL = re.compile(r"[\x00-\x1f]")
_SOURCE = re.compile(r"([^\s,]\S*+)(?:(?<!,)\s++([\d.]++[wx]))?")


@dataclass(frozen=True, slots=True)
class Sanitised:
    html: str  # a fragment, which may begin with one <style> element
    has_remote_images: bool  # whether or not they were let through


def sanitise(html: str, *, cid_urls: Mapping[str, str], remote: bool) -> Sanitised:
    """`cid_urls` gives the URL of each Content-ID; `remote` lets images on the web through."""
    try:
        markup = regularise(html, _TAGS, _ANY_ATTRIBUTE)
    except TooIntricate:
        return Sanitised(html_from_text(text_from_html(html)), has_remote_images=False)
    urls = _Urls(cid_urls, remote)
    styles = Styles(urls.image)
    filters = {
        "href": urls.link,
        "target": urls.target,
        "src": urls.image,
        "background": urls.image,
        "srcset": urls.images,
        "style": styles.attribute,
    }

    def filtered(_tag: str, attribute: str, value: str) -> str | None:
        return (filters[attribute](value) or None) if attribute in filters else value

    body_rules = [
        rule.format(unescape(markup.body[name]))
        for name, rule in _BODY_RULES.items()
        if name in markup.body
    ]
    sheets = [styles.sheet(rule) for rule in body_rules]
    sheets += [styles.sheet(css, unescape(media)) for css, media in markup.style_sheets]
    sheet = "\n".join(filter(None, sheets))
    fragment = nh3.clean(
        markup.html,
        tags=_TAGS,
        attributes=_ATTRIBUTES,
        attribute_filter=filtered,
        url_schemes={"http", "https", "mailto", "tel", "cid", "data"},
        link_rel="noopener noreferrer",
        set_tag_attribute_values={"a": {"target": "_blank"}},
    )
    return Sanitised((sheet and f"<style>{sheet}</style>") + fragment, urls.has_remote_images)


class _Urls:
    """What becomes of each URL of one document; None leaves it out."""

    def __init__(self, cid_urls: Mapping[str, str], remote: bool) -> None:
        self.cid_urls = cid_urls
        self.remote = remote
        self.has_remote_images = False
        self._is_in_page = False

    def link(self, url: str) -> str | None:
        url = _tidy(url)
        self._is_in_page = url.startswith("#")
        if self._is_in_page or _CONTACT_URL.match(url):
            return url
        return _on_the_web(url) or self._part(url)

    def target(self, target: str) -> str | None:
        """A link within the message opens no tab. nh3 adds `target` last, so `link` came first."""
        is_in_page, self._is_in_page = self._is_in_page, False
        return None if is_in_page else target

    def image(self, url: str) -> str | None:
        url = _tidy(url)
        if address := _on_the_web(url):
            self.has_remote_images = True
            return address if self.remote else None
        return url if _DATA_IMAGE.match(url) else self._part(url)

    def images(self, srcset: str) -> str:
        sources = ((self.image(url.rstrip(",")), size) for url, size in _SOURCE.findall(srcset))
        return ", ".join(f"{url} {size}".rstrip() for url, size in sources if url)

    def _part(self, url: str) -> str | None:
        return self.cid_urls.get(unquote(url[4:])) if url[:4].lower() == "cid:" else None


def _tidy(url: str) -> str:
    return _IGNORED_IN_URL.sub("", url).strip()


def _on_the_web(url: str) -> str | None:
    start = _WEB_URL.match(url)
    return start and (url if start[1] else f"https:{url}")
