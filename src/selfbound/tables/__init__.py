"""Users' own tables: CSV, TSV, ARFF, Excel and Parquet files, and frames in memory.

bytes (`delimited`, `arff`, `binary`) or a frame (`frames`) → named columns of text (`grid`) → what
each holds (`kinds`, `conventions`, `labels`) → values (`features`). `examples`, `later` and `votes`
put the steps together.
"""

from selfbound.tables.examples import LabelledFile, read_labelled
from selfbound.tables.later import read_again, read_like
from selfbound.tables.options import ReadOptions
from selfbound.tables.schema import Schema
from selfbound.tables.votes import read_votes, read_weights

__all__ = [
    "LabelledFile",
    "ReadOptions",
    "Schema",
    "read_again",
    "read_labelled",
    "read_like",
    "read_votes",
    "read_weights",
]
