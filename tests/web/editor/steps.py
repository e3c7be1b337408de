"""What tests of rich text do."""

from base64 import b64encode

from tests.web.composing import body
from tests.web.letters import png

TRANSFER = """(root, {type, data, image}) => {
    const page = root.ownerDocument.defaultView;
    const transfer = new page.DataTransfer();
    for (const [format, value] of Object.entries(data)) transfer.setData(format, value);
    const bytes = image && Uint8Array.from(atob(image), (char) => char.charCodeAt(0));
    if (bytes) transfer.items.add(new page.File([bytes], "map.png", {type: "image/png"}));
    const init = {bubbles: true, cancelable: true, clientX: 5, clientY: 20};
    root.dispatchEvent(type === "paste"
        ? new page.ClipboardEvent(type, {...init, clipboardData: transfer})
        : new page.DragEvent(type, {...init, dataTransfer: transfer}));
}"""


async def transfer(tab, how, *, html=None, text=None, image_width=None):
    """`how` is "paste" or "drop"."""
    data = {key: value for key, value in (("text/html", html), ("text/plain", text)) if value}
    image = image_width and b64encode(png(image_width)).decode()
    await body(tab).focus()
    await body(tab).evaluate(TRANSFER, {"type": how, "data": data, "image": image})


async def widths_shown(tab):
    return await body(tab).evaluate(
        "root => [...root.querySelectorAll('img[src]')].map((image) => image.naturalWidth)"
    )


async def as_sent(person):
    """The one message in the inbox, with the addresses of its remote images."""
    [summary] = await person.walk(in_="inbox")
    return await person.get(f"/v1/messages/{summary['id']}", images="remote")
