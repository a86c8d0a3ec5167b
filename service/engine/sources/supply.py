"""What a source says after it has proposed its labels for a row."""

import enum


class Supply(enum.IntEnum):
    NONE = 0  # it knows nothing in the row
    ALL = 1  # it has no more eligible labels, however far it looks
    MORE = 2  # it may have more, if it looks further
