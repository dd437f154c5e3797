"""Users' own tables, as people save them: CSV, TSV, Excel and Parquet.

bytes (`delimited`, `binary`) → named columns of text (`grid`) → what each holds (`kinds`,
`labels`) → values (`features`). `examples` and `votes` put the steps together.
"""

from selfbound.tables.examples import read_again, read_labelled, read_like
from selfbound.tables.options import ReadOptions
from selfbound.tables.schema import Schema
from selfbound.tables.votes import read_votes, read_weights

__all__ = [
    "ReadOptions",
    "Schema",
    "read_again",
    "read_labelled",
    "read_like",
    "read_votes",
    "read_weights",
]
