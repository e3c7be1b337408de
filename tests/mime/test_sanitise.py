from html.parser import HTMLParser
from random import Random

import pytest

from mailstore.mime.parse import parse
from mailstore.mime.sanitise import sanitise

CID_URLS = {"logo@example.org": "/v1/messages/7/attachments/1"}
PIXEL = "data:image/gif;base64,R0lGODlhAQABAAAAACw="

REMOTE_IMAGES = [
    '<img src="https://far.example/a.png">',
    '<img src=" HT\nTP://far.example/a.png">',
    '<img src="&#104;ttps://far.example/a.png">',
    "<img src=//far.example/a.png>",
    '<img srcset="https://far.example/a.png 1x,https://far.example/b.png 2x">',
    '<table><tr><td background="https://far.example/a.png">',
    '<body background="https://far.example/a.png">',
    '<p style="background:url(https://far.example/a.png)">',
    "<p style='list-style:URL( \"https://far.example/a.png\" )'>",
    r'<p style="background:\75\72\6c(\68ttps://far.example/a.png)">',
    '<p style="--a:url(https://far.example/a.png);background:var(--a)">',
    "<style>@media screen{p{background:url(https://far.example/a.png)}}</style>",
]
HOSTILE = [
    "<script>evil()</script>",
    "<scr<script>x</script>ipt>x",
    "<img src=x onerror=evil()>",
    '<a href="java\tscript:evil()">x</a>',
    '<a href="data:text/html,evil">x</a>',
    f'<a href="{PIXEL}evil">x</a>',
    '<img src="data:image/svg+xml,evil">',
    '<svg onload=evil()><a xlink:href="javascript:evil()"><image href="//evil.example">',
    "<math><mtext><table><mglyph><style><img src=x onerror=evil()>",
    '<noscript><p title="</noscript><img src=x onerror=y()>">',
    '<iframe src="https://evil.example"></iframe><object data="https://evil.example">',
    '<video poster="https://evil.example"><source src="https://evil.example"></video>',
    '<form action="https://evil.example"><input name=evil><button formaction=evil>x</button>',
    '<meta http-equiv=refresh content="0;https://evil.example"><base href="https://evil.example">',
    '<link rel=stylesheet href="https://evil.example"><a ping="https://evil.example">x</a>',
    "<!--[if mso]><img src=https://evil.example><![endif]-->",
    r"<style>@import 'https://evil.example'; @\69mport url(https://evil.example);</style>",
    "<style>@font-face{font-family:a;src:url(https://evil.example)}</style>",
    "<style>p{a:b;@import 'https://evil.example';i{background:url(//evil.example)}}</style>",
    r"<style>p:after{content:'\3c/style>\3cscript>x()\3c/script>'}</style>",
    "<p style=\"background:image-set('https://evil.example' 1x)\">",
    '<p style="width:expression(evil());behavior:url(https://evil.example)">',
    '<p style="background:url(javascript:evil())">',
    '<p style="background:url(https://evil.example/a b)">',
    '<body bgcolor="red}&lt;/style&gt;&lt;script&gt;x{">',
    *(
        f'<a href="{url}"><img src="{url}" srcset="{url} 2x" style="background:url({url})"></a>'
        for url in [
            "/v1/evil",
            "evil.png",
            "?evil",
            "https:/evil",
            "http:evil",
            "cid:evil",
        ]
    ),
]
LINKS = ("http", "mailto:", "tel:", "#", "/v1/messages/7/")


def clean(html, *, remote=False):
    return sanitise(html, cid_urls=CID_URLS, remote=remote).html


def assert_inert(html):
    """Read by a parser that the sanitiser does not use, `html` runs and fetches nothing."""

    class Reader(HTMLParser):
        def handle_starttag(self, tag, attributes):
            assert tag not in {"script", "iframe", "object", "form", "meta", "base", "link", "svg"}
            for name, value in attributes:
                assert not name.startswith("on")
                if name in ("src", "srcset", "background"):
                    assert value.startswith(("data:image/", "/v1/messages/7/"))
                if name == "href":
                    assert value.lower().startswith(LINKS)
                if name == "style":
                    assert 'url("http' not in value

    Reader().feed(html)


def test_layout_and_styles_are_kept():
    html = (
        '<table width="600" bgcolor="#eeeeee" cellpadding="0"><tbody><tr><td align="center" '
        'class="hero" style="color:rgb(1, 2, 3);padding:0 4px !important" dir="rtl">'
        '<font face="Arial">Hello &amp; <b>welcome</b></font></td></tr></tbody></table>'
    )
    assert clean(html) == html


def test_style_sheets_and_body_colours_are_kept_and_the_title_is_not():
    html = (
        "<html><head><title>Title</title><style><!-- td > a:not(.b) {color: red} "
        "@media (max-width: 480px) {.a {width: 100%}} --></style></head>"
        '<body bgcolor="#000000" style="margin:0">Hello</body></html>'
    )
    assert clean(html) == (
        "<style>body{background-color:#000000}\ntd > a:not(.b){color:red}\n"
        "@media (max-width: 480px){.a{width:100%}}</style>"
        '<div bgcolor="#000000" style="margin:0">Hello</div>'
    )


def test_links_open_in_a_new_tab_without_a_referrer():
    assert clean('<a href="https://example.org/?a=1&amp;b" target=_top rel=opener>x</a>') == (
        '<a href="https://example.org/?a=1&amp;b" target="_blank" rel="noopener noreferrer">x</a>'
    )
    assert 'href="mailto:mara@example.org"' in clean("<a href=mailto:mara@example.org>x</a>")


def test_images_of_the_message_itself_are_shown():
    html = f'<img src="CID:logo%40example.org"><img src="{PIXEL}">'
    html += '<p style="background:url(cid:logo@example.org)">'
    result = sanitise(html, cid_urls=CID_URLS, remote=False)
    assert result.html.count("/v1/messages/7/attachments/1") == 2
    assert PIXEL in result.html
    assert not result.has_remote_images


@pytest.mark.parametrize("html", REMOTE_IMAGES)
@pytest.mark.parametrize("remote", [False, True])
def test_remote_images_load_only_on_request(html, remote):
    result = sanitise(html, cid_urls={}, remote=remote)
    assert result.has_remote_images
    assert ("://far.example/a.png" in result.html) == ("far.example" in result.html) == remote


def test_colour_beside_a_blocked_image_is_kept():
    assert "background:#123 none" in clean('<p style="background:#123 url(https://far.example)">')


@pytest.mark.parametrize("html", HOSTILE)
def test_hostile_html_is_disarmed_even_with_remote_images(html):
    result = clean(html, remote=True)
    assert "evil" not in result
    assert_inert(result)


def test_shuffled_pieces_of_hostile_html_stay_inert():
    rng, source = Random(1), "".join(HOSTILE + REMOTE_IMAGES)
    for _ in range(500):
        starts = rng.choices(range(len(source)), k=12)
        assert_inert(clean("".join(source[at : at + rng.randrange(60)] for at in starts)))


@pytest.mark.parametrize(
    "html",
    [
        "<div>" * 20_000,
        "<span><div></span>" * 20_000,
        "".join(f"<b id={number}>" for number in range(5000)),
        f"<p><b title={'a' * 100_000}>" + "<p> " * 10_000,
        "<br>" * 100_001,
        "&nbsp;" * 200_000,
    ],
    ids=["deep", "misnested", "formatting", "copied", "long", "entities"],
)
def test_html_too_intricate_to_build_is_shown_as_its_text(html):
    assert clean(html + "a &lt; b") == '<div style="white-space:pre-wrap">a &lt; b</div>'


def test_endless_attributes_and_nested_css_are_left_out():
    attributes = " ".join(f"a{number}" for number in range(50_000))
    css = "@media a{" * 5000 + "</style><style>p{a:" + "(" * 5000
    result = clean(f"<style>{css}</style><p {attributes}>Hello")
    assert result.endswith("p{}</style><p>Hello</p>")
    assert len(result) < 300


@pytest.mark.parametrize("value", ["9" * 5000, r"'\d800'"], ids=["number", "surrogate"])
def test_absurd_css_value_costs_only_itself(value):
    result = clean(f'<style>p{{a:{value};color:red}}</style><p style="a:{value};color:red">')
    assert result.encode().count(b"color:red") == 2


@pytest.mark.slow
def test_real_html_mail_is_inert_and_keeps_its_markup(corpus):
    bodies = [mail.html for mail in map(parse, corpus) if mail.html]
    assert len(bodies) > 1000
    for html in bodies:
        result = clean(html)
        assert_inert(result)
        assert result.count("<td") >= min(1, html.lower().count("</table>") // 5)


def test_a_link_within_the_message_is_kept_and_opens_no_tab():
    html = '<a target="_top" href=" #end">a</a><a href="https://example.org/#x">b</a><a name="end">'
    assert clean(html + '<img src="#end">') == (
        '<a href="#end" rel="noopener noreferrer">a</a>'
        '<a href="https://example.org/#x" target="_blank" rel="noopener noreferrer">b</a>'
        '<a name="end" target="_blank" rel="noopener noreferrer"><img></a>'
    )
