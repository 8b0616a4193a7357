"""Makes labels and names fit to stand in a figure: literal, short, and in a font that has their characters."""

from collections.abc import Iterable
from itertools import accumulate
from typing import Any
from unicodedata import east_asian_width

from matplotlib import font_manager, rcParams

_LONGEST = 32  # Latin letters


def lettering(values: Iterable[object], longest: int = _LONGEST) -> tuple[list[str], dict[str, Any]]:
    """The texts to draw, and the keywords to draw them with."""
    texts = [str(value) or '""' for value in values]
    families, drawable = _fonts_for({character for text in texts for character in text if character.isprintable()})
    # Empty boxes would make different labels look the same, and a control character would break an SVG file.
    spelled = [[each if each in drawable else ascii(each)[1:-1] for each in text] for text in texts]
    short = [_shortened(pieces, longest) for pieces in spelled]
    return short, {"family": families, "parse_math": False, "usetex": False}


def width_of(text: str) -> int:
    """In Latin letters."""
    return sum(2 if east_asian_width(character) in ("W", "F") else 1 for character in text)


def _shortened(pieces: list[str], longest: int) -> str:
    """Names tend to differ at one end or the other, so the middle goes."""
    widths = list(map(width_of, pieces))
    if sum(widths) <= longest:
        return "".join(pieces)
    head, tail = (sum(width <= longest // 2 for width in accumulate(side)) for side in (widths, widths[::-1]))
    return "".join([*pieces[:head], "…", *pieces[-tail:]])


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
