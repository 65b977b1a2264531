"""Pixels as an opaque PNG file.

Pillow tries several filters on each row of a colour image. That is most of its time, and makes a
chart's file larger, since its flat colours compress best unfiltered.
"""

import io
import struct

from PIL import Image
from PIL.PngImagePlugin import PngInfo, putchunk

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_BITS, _TRUE_COLOUR, _PER_METRE = 8, 2, 1
_COMPRESSION = 3


def png_of(rgba: bytes, width: int, height: int, dpi: int, title: str) -> bytes:
    rgb = Image.frombuffer("RGBX", (width, height), rgba, "raw", "RGBX", 0, 1).tobytes("raw", "RGB")
    # The encoder leaves rows of palette indices unfiltered, so each byte passes for one.
    indices = Image.frombuffer("P", (3 * width, height), rgb, "raw", "P", 0, 1)
    text, density = PngInfo(), round(dpi / 0.0254)
    text.add_text("Title", title)
    file = io.BytesIO()
    file.write(_SIGNATURE)
    putchunk(file, b"IHDR", struct.pack(">IIBBBBB", width, height, _BITS, _TRUE_COLOUR, 0, 0, 0))
    putchunk(file, *text.chunks[0][:2])
    putchunk(file, b"pHYs", struct.pack(">IIB", density, density, _PER_METRE))
    putchunk(file, b"IDAT", indices.tobytes("zip", "P", False, _COMPRESSION))
    putchunk(file, b"IEND")
    return file.getvalue()
