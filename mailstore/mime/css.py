"""Cleaning CSS, token by token, so that no escape or comment can hide anything.

CSS reaches out only through URLs, functions and at-rules. URLs go through the caller's hands;
functions and at-rules are kept only if they are known to be inert.
"""

import re
from collections.abc import Callable, Iterable
from functools import lru_cache

import tinycss2
from tinycss2 import ast
from tinycss2.serializer import serialize_identifier, serialize_string_value

MAX_CSS_BYTES = 1024 * 1024
_MAX_DEPTH = 12
_MAX_REMEMBERED = 500  # characters

_INERT_FUNCTION = re.compile(
    r"rgba?|hsla?|hwb|(ok)?l(ab|ch)|color(-mix)?|light-dark|calc|min|max|clamp|var|rect|inset"
    r"|(-\w+-)?(repeating-)?(linear|radial|conic)-gradient|(translate|scale|rotate|skew)[xy]?"
    r"|matrix|cubic-bezier|minmax|repeat|fit-content|counters?|blur|drop-shadow"
    r"|not|is|where|has|lang|dir|nth-(last-)?(child|of-type)"
)
# tinycss2 raises on a number of thousands of digits, and lets an escaped surrogate through.
_INDIGESTIBLE = re.compile(r"[0-9]{500,}|\\0{0,2}[dD][89a-fA-F][0-9a-fA-F]{2}")
_CONDITIONS = {"media", "supports"}
_RUNS_CODE = {"behavior", "-ms-behavior", "-moz-binding"}


class _Unsafe(Exception):
    """The declaration or rule that holds this token is left out."""


class Styles:
    """Cleans the CSS of one document. Past `MAX_CSS_BYTES` in all, it is left out."""

    def __init__(self, image_url: Callable[[str], str | None]) -> None:
        self._image_url = image_url
        self._allowance = MAX_CSS_BYTES
        self._attributes: dict[str, str] = {}  # mail repeats a few styles on every cell

    def attribute(self, css: str) -> str:
        if css not in self._attributes:
            self._attributes[css] = self._cleaned(Styles._declarations, css)
        return self._attributes[css]

    def sheet(self, css: str, media: str = "") -> str:
        """The result holds no "<", so it cannot end its <style> element."""
        rules = self._cleaned(Styles._sheet, css)
        if rules and media.strip().lower() not in ("", "all", "screen"):
            query = self._cleaned(Styles._media_query, media)
            rules = query and f"@media {query}{{{rules}}}"
        return rules.replace("<", r"\3c ")

    def _cleaned(self, clean: Callable[["Styles", str], str], css: str) -> str:
        if len(css) > self._allowance:
            return ""
        self._allowance -= len(css)
        css = _INDIGESTIBLE.sub("\ufffd", css)
        if len(css) > _MAX_REMEMBERED or "\\" in css or "url" in css.lower():
            return clean(self, css)
        return _without_urls(clean, css)

    def _sheet(self, css: str) -> str:
        return self._rules(tinycss2.parse_stylesheet(css, skip_comments=True), 0)

    def _media_query(self, css: str) -> str:
        try:
            return self._text(tinycss2.parse_component_value_list(css, skip_comments=True))
        except _Unsafe:
            return ""

    def _rules(self, rules: Iterable[ast.Node], depth: int) -> str:
        kept = []
        for rule in rules:
            try:
                if isinstance(rule, ast.QualifiedRule):
                    selector = self._text(rule.prelude)
                    kept.append(f"{selector}{{{self._declarations(rule.content)}}}")
                elif (
                    isinstance(rule, ast.AtRule)
                    and rule.lower_at_keyword in _CONDITIONS
                    and depth < _MAX_DEPTH
                ):
                    condition = f"@{rule.lower_at_keyword} {self._text(rule.prelude)}"
                    inner = self._rules(tinycss2.parse_rule_list(rule.content or []), depth + 1)
                    kept.append(f"{condition}{{{inner}}}")
            except _Unsafe:
                continue
        return "\n".join(kept)

    def _declarations(self, css: str | list[ast.Node]) -> str:
        kept = []
        for each in tinycss2.parse_declaration_list(css, skip_comments=True):
            if not isinstance(each, ast.Declaration) or each.lower_name in _RUNS_CODE:
                continue
            try:
                value = self._text(each.value) + (" !important" if each.important else "")
            except _Unsafe:
                continue
            kept.append(f"{serialize_identifier(each.name)}:{value}")
        return ";".join(kept)

    def _text(self, tokens: list[ast.Node]) -> str:
        return tinycss2.serialize([self._token(token, 0) for token in tokens]).strip()

    def _token(self, token: ast.Node, depth: int) -> ast.Node:
        if depth > _MAX_DEPTH:
            raise _Unsafe
        match token:
            case ast.URLToken():
                return self._url(token.value)
            case ast.FunctionBlock(lower_name="url"):
                strings = (each for each in token.arguments if isinstance(each, ast.StringToken))
                return self._url("".join(each.value for each in strings))
            case ast.FunctionBlock() if _INERT_FUNCTION.fullmatch(token.lower_name):
                token.arguments = [self._token(each, depth + 1) for each in token.arguments]
            case ast.ParenthesesBlock() | ast.SquareBracketsBlock():
                token.content = _descending([self._token(one, depth + 1) for one in token.content])
            case (
                ast.FunctionBlock()
                | ast.CurlyBracketsBlock()
                | ast.AtKeywordToken()
                | ast.ParseError()
            ):
                raise _Unsafe
            case ast.LiteralToken(value="\\" | ";"):
                raise _Unsafe
        return token

    def _url(self, url: str) -> ast.Node:
        allowed = self._image_url(url)
        if allowed is None:  # "none" keeps the colour in `background: #fff url(…)`
            return ast.IdentToken(0, 0, "none")
        return ast.URLToken(0, 0, allowed, f'url("{serialize_string_value(allowed)}")')


def _descending(tokens: list[ast.Node]) -> list[ast.Node]:
    """The range `width <= 600px` as `600px >= width`, which says the same without a "<"."""
    terms: list[list[ast.Node]] = [[]]
    for token in tokens:
        sign = token.value if isinstance(token, ast.LiteralToken) else None
        if sign == "<":
            terms += [ast.LiteralToken(0, 0, ">")], []
        elif sign == "=" and len(terms) > 1 and not terms[-1]:
            terms[-2].append(token)
        else:
            terms[-1].append(token)
    return [token for term in reversed(terms) for token in term]


@lru_cache(maxsize=4096)
def _without_urls(clean: Callable[[Styles, str], str], css: str) -> str:
    """Such CSS comes out alike in every document, and a sender uses one template for all."""
    return clean(Styles(lambda url: None), css)
