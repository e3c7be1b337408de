"""The process that draws one page of a PDF or an image: `child PAGE SIDE`.

The file is its input. Its answer is a line with the number of pages, and then the page as WebP,
with no side longer than SIDE pixels. A page past the last has no bytes. A file that it cannot
draw gets no answer.
"""

import signal
import sys
from io import BytesIO

from PIL import Image, ImageOps

from mailstore.children import confine

MEMORY_BYTES = 1 << 30
CPU_SECONDS = 10
MAX_PIXELS = 64_000_000  # that are decoded; a JPEG can be decoded at an eighth of its width

_FORMATS = ("JPEG", "PNG", "GIF", "WEBP", "AVIF", "BMP", "TIFF")


def serve(page: int, side: int) -> None:
    with confine(MEMORY_BYTES) as answer:
        content = sys.stdin.buffer.read()
        signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS)  # its signal kills, even inside C
        draw = _from_pdf if content.startswith(b"%PDF-") else _from_image
        pages, picture = draw(content, page - 1, side)
        answer.write(b"%d\n%b" % (pages, _encoded(picture) if picture else b""))


def _from_pdf(content: bytes, index: int, side: int) -> tuple[int, Image.Image | None]:
    import pypdfium2

    document = pypdfium2.PdfDocument(content)
    if index >= len(document):
        return len(document), None
    document.init_forms()
    page = document[index]
    picture: Image.Image = page.render(scale=side / max(page.get_size())).to_pil()
    picture.thumbnail((side, side))
    return len(document), picture


def _from_image(content: bytes, index: int, side: int) -> tuple[int, Image.Image | None]:
    Image.MAX_IMAGE_PIXELS = None  # the limit is applied below, once a JPEG has been scaled
    image = Image.open(BytesIO(content), formats=_FORMATS)
    pages = getattr(image, "n_frames", 1) if image.format == "TIFF" else 1
    if index >= pages:
        return pages, None
    image.seek(index)
    image.draft(None, (side, side))
    if image.width * image.height > MAX_PIXELS:
        raise ValueError("The image has too many pixels.")
    ImageOps.exif_transpose(image, in_place=True)
    picture = _in_colour(image)
    picture.thumbnail((side, side))
    return pages, picture


def _in_colour(image: Image.Image) -> Image.Image:
    """With eight bits to a channel. It keeps its profile only if that still describes it."""
    if image.mode in ("RGB", "RGBA"):
        return image
    if image.mode.startswith("I;16"):
        image = image.convert("I").point(lambda level: level * (1 / 256))
    picture = image.convert("RGBA" if image.has_transparency_data else "RGB")
    picture.info.pop("icc_profile", None)
    return picture


def _encoded(picture: Image.Image) -> bytes:
    encoded = BytesIO()
    picture.save(encoded, "WEBP", quality=85, method=1, icc_profile=picture.info.get("icc_profile"))
    return encoded.getvalue()


if __name__ == "__main__":
    serve(int(sys.argv[1]), int(sys.argv[2]))
