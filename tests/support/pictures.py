"""A captured screen as an SVG picture."""

import itertools
from html import escape

CELL, ROW, MARGIN = 8.4, 18, 14
NAMES = ("default", "red", "green", "brown", "blue", "magenta", "cyan")
DARK = ("#15171c", ("#d8dce3", "#f07178", "#8fd19e", "#e6c07b", "#6cb2ff", "#d49bf0", "#5ccfe6"))
LIGHT = ("#ffffff", ("#1f2328", "#c4242f", "#1a7f37", "#946800", "#0b62d6", "#8a3fc7", "#087a8a"))


def svg(screen, theme=DARK):
    background, colours = theme[0], dict(zip(NAMES, theme[1], strict=True))
    width, height = screen.columns * CELL + 2 * MARGIN, screen.lines * ROW + 2 * MARGIN
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width:.0f} {height}" '
        f'width="{width:.0f}" font-family="DejaVu Sans Mono,Menlo,Consolas,monospace" '
        f'font-size="14" xml:space="preserve" style="white-space:pre">',
        f'<rect width="100%" height="100%" rx="8" fill="{background}"/>',
    ]
    for y in range(screen.lines):
        cells = [(x, screen.buffer[y][x]) for x in range(screen.columns)]
        for (colour, bold, italic, dim), run in itertools.groupby(cells, _look):
            if shown := [(x, cell.data) for x, cell in run if cell.data.strip()]:
                places = " ".join(f"{MARGIN + x * CELL:.0f}" for x, _ in shown)
                style = ' font-weight="bold"' * bold + ' font-style="italic"' * italic
                style += ' opacity=".6"' * dim
                parts.append(
                    f'<text x="{places}" y="{MARGIN + y * ROW + 14}" fill="{colours[colour]}"'
                    f"{style}>{escape(''.join(text for _, text in shown))}</text>"
                )
    return "\n".join([*parts, "</svg>\n"])


def _look(pair):
    cell = pair[1]
    return cell.fg, cell.bold, cell.italics, cell.blink
