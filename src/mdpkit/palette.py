"""The colours of every picture. They stay apart under the common kinds of colour blindness."""

INK = "#1f2430"
MUTED = "#6b7280"
PAPER = "#ffffff"
FLOOR = "#f3f1ec"
WALL = "#262a33"
HAZARD = "#eb9a5c"
ICE = "#cdeef2"
RULE = "#d5d2ca"
INFINITE = "#bdbdbd"
CHANGED = "#f7ec8a"

# From the palette of Okabe and Ito.
GOOD = "#0072b2"
BAD = "#d55e00"
AGENT = "#e69f00"
TELEPORT = "#cc79a7"
SERIES = (GOOD, BAD, "#009e73", TELEPORT, AGENT, "#56b4e9", INK)
PATHS = (*SERIES[4:], *SERIES[2:4])  # without the colours of exits
