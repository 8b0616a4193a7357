"""Makes labels and names fit to stand in a figure: literal, short, and in a font that has their characters."""

from collections.abc import Iterable
from typing import Any

from matplotlib import font_manager, rcParams

_LONGEST = 32  # characters


def lettering(values: Iterable[object], longest: int = _LONGEST) -> tuple[list[str], dict[str, Any]]:
    """The texts to draw, and the keywords to draw them with."""
    texts = [str(value) or '""' for value in values]
    families, drawable = _fonts_for({character for text in texts for character in text if character.isprintable()})
    # Empty boxes would make different labels look the same, and a control character would break an SVG file.
    spelled = ["".join(each if each in drawable else ascii(each)[1:-1] for each in text) for text in texts]
    half = longest // 2
    short = [text if len(text) <= longest else f"{text[:half]}…{text[1 - half :]}" for text in spelled]
    return short, {"family": families, "parse_math": False, "usetex": False}


def _fonts_for(characters: set[str]) -> tuple[list[str], set[str]]:
    """The usual font and as many other installed ones as help; and those of the characters that they have."""
    usual = rcParams["font.family"]
    installed = {
        font.name for font in font_manager.fontManager.ttflist if font.style == "normal" and font.weight == 400
    }
    families, lacking = [], set(characters)
    for family in [*usual, *sorted(name for name in installed if not name.startswith("Last Resort"))]:
        if family in usual or lacking:
            font = font_manager.get_font(font_manager.findfont(font_manager.FontProperties(family=[family])))
            found = {character for character in lacking if font.get_char_index(ord(character))}
            if found or family in usual:
                families.append(family)
            lacking -= found
    return families, characters - lacking
