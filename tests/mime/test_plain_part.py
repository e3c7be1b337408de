"""The plain text that goes out beside someone's HTML."""

import pytest

from mailstore.mime.plain_part import plain_part


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("one<div><br></div><div><br></div><div>two<br></div>three", "one\n\n\ntwo\nthree"),
        ("<div><br></div><div><br></div><div>--&nbsp;</div><div>Mel&nbsp;</div>", "\n\n-- \nMel"),
        ("<div>&nbsp; a &lt;b&gt; &amp; c < d</div>", "  a <b> & c < d"),
        ("Buy<ul><li>tea</li><ul><li>green</li></ul><li>jam</ul>", "Buy\n- tea\n   - green\n- jam"),
        ('<ol start="9"><li><div><b>nine</b></div></li><li>ten</li></ol>', "9. nine\n10. ten"),
        ('<a href="https://a.test/?b&amp;c">the plan</a>.', "the plan <https://a.test/?b&c>."),
        (
            '<a href="https://a.test/">a.test</a> <a href="mailto:b@a.test">b@a.test</a>',
            "a.test b@a.test",
        ),
        ('<a href="javascript:x()">run</a><a href="https://a.test"><img src="x"></a>', "run"),
        ('<img alt="<map>" src="cid:x"><style>p{}</style>', "[image: <map>]"),
        (
            "Yes<blockquote><div>a</div><div><br></div><blockquote>b</blockquote></blockquote>No",
            "Yes\n> a\n>\n>> b\nNo",
        ),
        ("</ul></a><li>stray", "stray"),
    ],
)
def test_what_only_the_markup_says_is_spelled_out(html, text):
    assert plain_part(html) == text
