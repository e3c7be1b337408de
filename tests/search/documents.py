"""The smallest files of each format that have some text."""

import zipfile
from email.message import EmailMessage
from io import BytesIO

import office_oxide

_PACKAGE = "http://schemas.openxmlformats.org/package/2006"
_MAIN_PART = "http://schemas.openxmlformats.org/officeDocument/2006/relationships/officeDocument"
_WORD_TYPE = "application/vnd.openxmlformats-officedocument.wordprocessingml.document.main+xml"


def attaching(subject, files, body="See the file."):
    mail = EmailMessage()
    mail["Subject"], mail["From"] = subject, "Ann Lee <ann@example.org>"
    mail.set_content(body)
    for name, content in files.items():
        mail.add_attachment(content, "application", "octet-stream", filename=name)
    return mail.as_bytes()


def pdf(text):
    stream = f"BT /F1 12 Tf 20 100 Td ({text}) Tj ET"
    objects = [
        "<< /Type /Catalog /Pages 2 0 R >>",
        "<< /Type /Pages /Kids [3 0 R] /Count 1 >>",
        "<< /Type /Page /Parent 2 0 R /MediaBox [0 0 600 200] /Contents 4 0 R"
        " /Resources << /Font << /F1 5 0 R >> >> >>",
        f"<< /Length {len(stream)} >>\nstream\n{stream}\nendstream",
        "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>",
    ]
    file, table = "%PDF-1.4\n", "xref\n0 6\n0000000000 65535 f \n"
    for number, content in enumerate(objects, 1):
        table += f"{len(file):010} 00000 n \n"
        file += f"{number} 0 obj\n{content}\nendobj\n"
    trailer = f"trailer\n<< /Size 6 /Root 1 0 R >>\nstartxref\n{len(file)}\n%%EOF\n"
    return (file + table + trailer).encode()


def docx(text):
    return _zipped(
        {
            "[Content_Types].xml": f'<Types xmlns="{_PACKAGE}/content-types"><Override'
            f' PartName="/word/document.xml" ContentType="{_WORD_TYPE}"/></Types>',
            "_rels/.rels": f'<Relationships xmlns="{_PACKAGE}/relationships"><Relationship'
            f' Id="r1" Type="{_MAIN_PART}" Target="word/document.xml"/></Relationships>',
            "word/document.xml": "<w:document xmlns:w="
            '"http://schemas.openxmlformats.org/wordprocessingml/2006/main">'
            f"<w:body><w:p><w:r><w:t>{text}</w:t></w:r></w:p></w:body></w:document>",
        }
    )


def xlsx(text):
    book = office_oxide.XlsxWriter()
    book.set_cell(book.add_sheet("Sheet"), 0, 0, text)
    return book.to_bytes()


def pptx(text):
    slides = office_oxide.PptxWriter()
    slides.add_slide_text(slides.add_slide(), text)
    return slides.to_bytes()


def odt(text, before=""):
    """Its first letter is styled apart from the rest."""
    namespace = "urn:oasis:names:tc:opendocument:xmlns:text:1.0"
    paragraphs = f"<t:h>Title</t:h><t:p><t:span>{text[0]}</t:span>{text[1:]}</t:p>"
    return _zipped({"content.xml": f'<body xmlns:t="{namespace}">{before}{paragraphs}</body>'})


def _zipped(parts):
    file = BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return file.getvalue()
