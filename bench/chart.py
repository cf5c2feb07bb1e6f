"""The bar chart of runtime.py's ratios."""

from xml.sax.saxutils import escape

LABELS, BARS, ROW, TOP = 250, 440, 20, 44


def draw_ratios(ratios: dict[str, float]) -> str:
    """An SVG picture with a bar for each model, and a line where the best peer is."""
    unit = BARS / max(*ratios.values(), 1)
    width, height = LABELS + BARS + 60, TOP + ROW * len(ratios) + 10
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" font-family="sans-serif" '
        'font-size="12">',
        f'<rect width="{width}" height="{height}" fill="white"/>',
        '<text x="10" y="18" font-size="14">Speed of graphfuse over the fastest float32 runtime</text>',
    ]
    for row, (name, ratio) in enumerate(sorted(ratios.items(), key=lambda item: -item[1])):
        y, length = TOP + ROW * row, ratio * unit
        parts += [
            f'<text x="{LABELS - 8}" y="{y + 12}" text-anchor="end">{escape(name)}</text>',
            f'<rect x="{LABELS}" y="{y}" width="{length:.0f}" height="{ROW - 5}" fill="#3572b0"/>',
            f'<text x="{LABELS + length + 5:.0f}" y="{y + 12}">{ratio:.2f}</text>',
        ]
    level = f"{LABELS + unit:.0f}"
    parts += [
        f'<line x1="{level}" y1="{TOP - 4}" x2="{level}" y2="{height - 8}" stroke="#222" stroke-dasharray="3"/>',
        f'<text x="{level}" y="{TOP - 8}" text-anchor="middle">best peer</text>',
        "</svg>",
    ]
    return "\n".join(parts) + "\n"
