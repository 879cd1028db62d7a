"""UMB, the binary format that PRISM, Storm and Modest share, and mdpkit's for large models.

Other tools see a plain MDP with the same values. A terminal state has one choice: a loop or, if it
has a value, a step that pays it and leads to one extra last state. So do outcomes that end the
episode. What it takes to undo that is in `mdpkit.json` and the folder `mdpkit`.
"""

from .reading import UmbFile, load
from .writing import save, write_blocks

__all__ = ["UmbFile", "load", "save", "write_blocks"]
