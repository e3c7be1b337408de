"""Images and documents to preview."""

from io import BytesIO

from PIL import Image


def picture(format, *colours, size=(60, 40), mode="RGB", **options):
    """It has a page of each colour."""
    first, *others = (Image.new(mode, size, colour) for colour in colours)
    if others:
        options |= {"save_all": True, "append_images": others}
    first.save(written := BytesIO(), format, **options)
    return written.getvalue()
