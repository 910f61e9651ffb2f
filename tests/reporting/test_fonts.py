import warnings

import pytest
from matplotlib import font_manager

from tdt_torch.reporting.drawing import canvas, house_style, name_rows, render


def missing_glyphs(label):
    with house_style(), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        figure, axes = canvas(2, 1, 1, 1)
        name_rows(axes, [label])
        axes.set_xticks([0], [label])
        render(figure, with_pdf=True)
    return [warning for warning in caught if "Glyph" in str(warning.message)]


def test_chinese_and_japanese_labels_get_a_font_that_has_them():
    if not any("CJK" in path for path in font_manager.findSystemFonts()):
        pytest.skip("needs a CJK font")
    assert missing_glyphs("睡眠问题 ストレス Ängste") == []


def test_a_character_that_no_font_has_is_reported(caplog, monkeypatch):
    from tdt_torch.reporting import fonts

    monkeypatch.setattr(fonts, "_installed", dict)
    monkeypatch.setattr(fonts.log, "handlers", [caplog.handler])
    fonts._warn_of_boxes.cache_clear()
    missing_glyphs("焦虑")
    assert "Install Noto Sans" in caplog.text
