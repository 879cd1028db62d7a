"""The colours of every picture. They stay apart under the common kinds of colour blindness."""

INK = "#1f2430"
MUTED = "#6b7280"
PAPER = "#ffffff"
FLOOR = "#f3f1ec"
WALL = "#3b404b"
RULE = "#d5d2ca"

# From the palette of Okabe and Ito.
GOOD = "#0072b2"
BAD = "#d55e00"
AGENT = "#e69f00"
SERIES = (GOOD, BAD, "#009e73", "#cc79a7", AGENT, "#56b4e9", INK)
