"""The process that reads documents: `child MEMORY_BYTES CPU_SECONDS MOST_CHARACTERS`.

A request is a line with a format and a size, and then that many bytes. An answer is a line with a
size, and then that much UTF-8. The first answer is empty and unasked, to say that all is ready.
"""

import signal
import sys
from contextlib import suppress

from mailstore.children import confine
from mailstore.search.documents.formats import pieces_of


def serve(memory_bytes: int, cpu_seconds: float, most_characters: int) -> None:
    requests, answers = sys.stdin.buffer, confine(memory_bytes)

    def answer(text: str) -> None:
        data = text.encode(errors="replace")
        answers.write(b"%d\n%b" % (len(data), data))
        answers.flush()

    answer("")
    while line := requests.readline():
        format, size = line.decode().split()
        content = requests.read(int(size))
        signal.setitimer(signal.ITIMER_PROF, cpu_seconds)  # its signal kills, even inside C
        text = _text_of(format, content, most_characters)
        signal.setitimer(signal.ITIMER_PROF, 0)
        answer(text)


def _text_of(format: str, content: bytes, most_characters: int) -> str:
    """Of a damaged file, what comes before the damage."""
    text = ""
    with suppress(Exception):
        for piece in pieces_of(format, content):
            text += piece
            if len(text) >= most_characters:
                break
    return text[:most_characters]


if __name__ == "__main__":
    serve(int(sys.argv[1]), float(sys.argv[2]), int(sys.argv[3]))
