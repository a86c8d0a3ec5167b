"""What a source says after it has proposed its labels for a row. The highest of these holds."""

import enum


class Supply(enum.IntEnum):
    NONE = 0  # it knows nothing in the row
    SOME = 1  # there may be more eligible labels, if the sources look further
    ALL = 2  # every eligible label is in the union
