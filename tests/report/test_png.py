import io

import numpy as np
import pytest
from PIL import Image

from posterisk.report.charts.png import png_of


@pytest.mark.parametrize("title", ["Risk", "Größe", "风险"])
@pytest.mark.parametrize("shape", [(1, 1), (301, 457)])
def test_a_png_reads_back_as_its_pixels_and_title(shape, title):
    rgba = np.random.default_rng(0).integers(256, size=(*shape, 4), dtype=np.uint8)
    png = png_of(rgba.tobytes(), *shape[::-1], 300, title)
    Image.open(io.BytesIO(png)).verify()
    image = Image.open(io.BytesIO(png))
    assert image.info["Title"] == title
    assert np.array_equal(image, rgba[:, :, :3])
