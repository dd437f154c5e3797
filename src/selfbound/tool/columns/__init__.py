"""What the columns of a user's table hold, and the one typed table that is made of them.

`table` is the door for a fit, `reading` for a model's later rows, `answers` for a panel's, and
`votes` for one model's. Below them, `kinds` decides what a column holds, `schema` records that, and
`values` applies it.
"""

from selfbound.tool.columns.answers import Answers, read_answers
from selfbound.tool.columns.kinds import is_record_number
from selfbound.tool.columns.labels import same_label, tie_order
from selfbound.tool.columns.reading import LabelledRows, NewRows, Reader
from selfbound.tool.columns.roles import Roles, other_columns
from selfbound.tool.columns.schema import Schema
from selfbound.tool.columns.table import Table, open_file, open_frame, read_labelled
from selfbound.tool.columns.votes import read_predictions, read_scores, read_weights
from selfbound.tool.files.options import ReadOptions, read_as_certified

__all__ = [
    "Answers",
    "LabelledRows",
    "NewRows",
    "ReadOptions",
    "Reader",
    "Roles",
    "Schema",
    "Table",
    "is_record_number",
    "open_file",
    "open_frame",
    "other_columns",
    "read_answers",
    "read_as_certified",
    "read_labelled",
    "read_predictions",
    "read_scores",
    "read_weights",
    "same_label",
    "tie_order",
]
