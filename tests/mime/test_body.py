import pytest

from mailstore.mime.parse import parse
from tests.mime.samples import message, multipart, part

PLAIN = part(b"text/plain", b"Plain")
HTML = part(b"text/html", b'<p>Rich<img src="cid:a%40x.org"></p>')
IMAGE = part(b"image/png", b"PNG", b"Content-ID: <a@x.org>")


@pytest.mark.parametrize(
    ("encoding", "body"),
    [
        (b"base64", b"R3LDvMOfZQ"),
        (b"base64", b"R3LDvMOfZQ==\r\n\r\n-- \r\nThe choir's list"),
        (b"base64", b"R3LDvMOfZQ\r\nTo leave the list, write to us."),
        (b"base64", b"R3I=\r\nw7zDn2U="),
        (b"base64", b"R3LD!\r\n vMOfZQ=="),
        (b"base64;", b"R3LDvMOfZQ=="),
        (b"BASE64 ", b"R3LDvMOfZQ=="),
        (b"quoted-printable", b"Gr=C3=BC\xc3\x9fe"),
        (b"Quoted-Printable ", b"Gr=c3= \r\n=BC=C3=9F=\ne"),
        (b"unheard-of", "Grüße".encode()),
    ],
)
def test_transfer_encodings_survive_their_faults(encoding, body):
    assert parse(message(b"Content-Transfer-Encoding: " + encoding, body=body)).text == "Grüße"


def test_text_wrongly_said_to_be_base64_is_kept():
    assert parse(message(b"Content-Transfer-Encoding: base64", body=b"Hi all")).text == "Hi all"


@pytest.mark.parametrize(
    ("label", "codec", "text"),
    [
        ("", "utf-8", "Größe"),
        ("", "cp1252", "12 €"),
        ("us-ascii", "utf-8", "Größe"),
        ("cp932", "cp932", "①番"),
        ("cp949", "cp949", "똠"),
        ("cp850", "cp850", "Größe"),
        ("latin-1", "cp1252", "“Größe”"),
        ("iso-2022-kr", "iso2022_kr", "한국"),
        ("hz-gb-2312", "hz", "中文"),
        ("gb2312", "gb18030", "喆😀"),
        ("utf-16", "utf-16-be", "\ufeffGröße"),
        *((label, "utf-8", r"Größe \x41") for label in ["nonsense", "zlib", "unicode_escape"]),
    ],
)
def test_charset_labels_mean_what_senders_mean(label, codec, text):
    raw = part(b'text/plain; charset="%b"' % label.encode(), text.encode(codec))
    assert parse(raw).text == text.removeprefix("\ufeff")


def test_html_meta_charset_counts_only_without_a_label():
    html = '<meta http-equiv="Content-Type" content="text/html; charset=koi8-r">Привет'
    assert parse(part(b"text/html", html.encode("koi8-r"))).text == "Привет"
    assert parse(part(b"text/html; charset=cp1251", html.encode("cp1251"))).text == "Привет"


@pytest.mark.parametrize("parameter", [b"", b"; boundary=absent"])
def test_multipart_whose_boundary_never_occurs_is_text(parameter):
    assert parse(part(b"multipart/mixed" + parameter, b"Hello")).text == "Hello"


def test_boundary_that_begins_like_another_is_told_apart():
    inner = multipart(b"alternative", PLAIN, HTML, boundary=b"b1")
    mail = parse(multipart(b"mixed", inner, IMAGE, boundary=b"b"))
    assert (mail.text, [each.content for each in mail.attachments]) == ("Plain", [b"PNG"])


def test_alternatives_give_text_and_html_and_their_images_are_inline():
    mail = parse(multipart(b"alternative", PLAIN, multipart(b"related", HTML, IMAGE)))
    assert (mail.text, mail.html[:7]) == ("Plain", "<p>Rich")
    assert [(each.cid, each.inline) for each in mail.attachments] == [("a@x.org", True)]
    assert not mail.has_attachments


def test_image_that_the_html_does_not_show_is_an_attachment():
    assert parse(multipart(b"related", part(b"text/html", b"Hi"), IMAGE)).has_attachments


def test_empty_plain_alternative_gives_way_to_the_html():
    assert parse(multipart(b"alternative", part(b"text/plain", b" \r\n"), HTML)).text == "Rich"


def test_plain_footer_after_html_is_in_both_and_stays_text():
    mail = parse(multipart(b"mixed", HTML, part(b"text/plain", b"<list>")))
    assert mail.text == "Rich\n<list>"
    assert mail.html.endswith("&lt;list&gt;</div>")


def test_parts_of_a_digest_are_messages():
    mail = parse(multipart(b"digest", message(body=b"Subject: One\r\n\r\nHi")))
    assert [each.content_type for each in mail.attachments] == ["message/rfc822"]


@pytest.mark.parametrize(
    ("parameters", "name"),
    [
        (b'filename="a;b.txt"; size=5', "a;b.txt"),
        (b"filename=two words.txt", "two words.txt"),
        (b"filename*1*=%A4.txt; filename*0*=utf-8'de'%C3", "ä.txt"),
        (b"filename=a.txt; filename*=iso-8859-1''%E4.txt", "ä.txt"),
        (b'filename*0="=?utf-8?q?=C3"; filename*1="=A4.txt?="', "ä.txt"),
        (b'filename="\xc3\xa4\xc3\xa0"', "äà"),
        (b'filename="../../a.txt"', "a.txt"),
        (rb'filename="C:\mail\a.txt"', "a.txt"),
        (b"filename*=utf-8''a%0D%0A%E2%80%AE.txt", "a.txt"),
    ],
)
def test_named_text_part_is_a_file_with_its_whole_name(parameters, name):
    named = part(b"text/plain", b"File", b"Content-Disposition: inline; " + parameters)
    mail = parse(multipart(b"mixed", PLAIN, named))
    assert (mail.text, [each.name for each in mail.attachments]) == ("Plain", [name])


@pytest.mark.parametrize(
    ("flowed", "text"),
    [
        (b"one \r\ntwo\r\nthree", "one two\nthree"),
        (b"> one \r\n> two \r\n>> three \r\n>> four", "> one two \n>> three four"),
        (b" From here \r\n >there\r\n  indented", "From here >there\n indented"),
        (b"Bye \r\n-- \r\nAnn", "Bye \n-- \nAnn"),
        (b"one \r\n\r\ntwo", "one \n\ntwo"),
    ],
)
def test_flowed_lines_are_joined(flowed, text):
    assert parse(part(b"text/plain; format=Flowed", flowed)).text == text


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("<p>wor<b>d</b>\n one</p><P>two<br>three</P>", "word one\n\ntwo\nthree"),
        ("a<details><summary>b</summary>c</details>d", "a\nb\nc\nd"),
        ("<div>a</div><div>b</div><div><br></div><div>c</div>", "a\nb\n\nc"),
        ("<table><tr><td>a<td>b<tr><td>c</table>", "a b\nc"),
        ("<title>t</title><style>p{}</style><script>'<p>'</script><!-- <p> -->a", "a"),
        ('<a title="a > b">1 < 2</a>&nbsp;&lt;b&gt; &#x1F600;', "1 < 2 <b> 😀"),
        ("a<blockquote>b<br>c<blockquote>d</blockquote></blockquote>e", "a\n> b\n> c\n>> d\ne"),
        ("<pre>if a:\n    b</pre>", "if a:\n    b"),
        ("&#0;&#xD800;&#" + "9" * 5000 + ";", "\ufffd" * 3),
    ],
    ids=lambda value: value[:20],
)
def test_text_is_made_from_html_as_a_reader_sees_it(html, text):
    assert parse(part(b"text/html", html.encode())).text == text


@pytest.mark.parametrize(
    ("text", "preview"),
    [
        ("Yes.\n\nAt  seven.\n\n-- \nAnn", "Yes. At seven."),
        ("On Monday, Bo wrote:\n\n> Dinner?\n\nYes.", "Yes."),
        ("Yes.\n\nOn Monday, Bo <\nb@x.org> wrote:\n> Dinner?", "Yes."),
        ("Yes.\n-----Original Message-----\nFrom: Bo", "Yes."),
        ("Sale" + " \u200c\xa0\u034f" * 200 + "\n=======\nToday <https://x.org/a>", "Sale Today"),
        ("👩\u200d🔬 می\u200cروم", "👩\u200d🔬 می\u200cروم"),
        ("word\n" * 100, ("word " * 32).strip()),
    ],
    ids=lambda value: value[:20],
)
def test_preview_is_the_writers_own_first_words(text, preview):
    assert parse(message(body=text.encode())).preview == preview
