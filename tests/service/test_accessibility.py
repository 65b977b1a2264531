"""axe-core finds no serious fault in any kind of calculator."""

import pytest
from axe_playwright_python.sync_playwright import Axe

from tests.scoring import examples
from tests.service.equations import loaded
from tests.service.pages import enter
from tests.service.test_calculator_use import with_words
from tests.service.trial_models import trial_model, with_treatment

KINDS = {
    "trial": lambda folder: trial_model(timed=True),
    "observed": lambda folder: with_treatment(with_words(examples.model()), control=None),
    "equation": lambda folder: loaded("hazard", folder),
}


@pytest.mark.parametrize("kind", KINDS)
def test_a_result_and_a_mistake_on_a_laptop_and_on_a_dark_phone(opened, kind, tmp_path):
    page = opened(KINDS[kind](tmp_path))
    fields = page.locator(".field").count()
    for width, scheme, first in ((1280, "light", 95), (360, "dark", 170), (360, "light", 170)):
        page.set_viewport_size({"width": width, "height": 700})
        page.emulate_media(color_scheme=scheme)
        enter(page, [first, 75, 1, 0, 0, 1][:fields])
        found = Axe().run(page, options={"preload": False}).response["violations"]
        grave = (each for each in found if each["impact"] in ("serious", "critical"))
        assert [(each["id"], each["nodes"][0]["html"]) for each in grave] == []
