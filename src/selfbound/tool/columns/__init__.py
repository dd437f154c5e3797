"""Users' own tables: CSV, TSV, ARFF, Excel and Parquet files, and frames in memory.

bytes (`delimited`, `arff`, `binary`) or a frame (`frames`) → named columns of text (`grid`) → what
each holds (`kinds`, `conventions`, `labels`) → values (`features`). `examples`, `later` and `votes`
put the steps together.
"""

from selfbound.tool.columns.examples import LabelledFile, read_labelled
from selfbound.tool.columns.later import read_again, read_like
from selfbound.tool.columns.schema import Schema
from selfbound.tool.columns.votes import read_votes, read_weights
from selfbound.tool.files.options import ReadOptions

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
