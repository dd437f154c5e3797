"""The trees of scikit-learn's histogram boosting, of which it has no public view.

A test compares the scores of a model and of its copy.
"""

from typing import Any

import numpy as np

from selfbound.tool.ensembles.flat_trees import FlatTrees, round_down
from selfbound.tool.ensembles.scorers import NEVER, Boosted


def trees_in_a_round(n_classes: int) -> int:
    return 1 if n_classes == 2 else n_classes


def node_tables(model: Any, rounds: int | None = None) -> list[np.ndarray]:
    return [tree.nodes for step in vars(model)["_predictors"][:rounds] for tree in step]


def flat_trees(tables: list[np.ndarray], columns: np.ndarray) -> FlatTrees:
    """Trees that give the number of the leaf, where others give a class."""
    pieces, start = [], 0
    for nodes in tables:
        leaves = nodes["is_leaf"].astype(bool)
        links = np.where(leaves, -np.cumsum(leaves), start + np.cumsum(~leaves) - 1)
        splits = nodes[~leaves]
        pieces.append(
            (
                links[:1].astype(np.int32),
                links[np.column_stack([splits["left"], splits["right"]])].astype(np.int32),
                columns[splits["feature_idx"]].astype(np.int32),
                round_down(splits["num_threshold"]),
                splits["missing_go_to_left"].astype(bool),
            )
        )
        start += len(splits)
    return FlatTrees(*(np.concatenate(arrays) for arrays in zip(*pieces, strict=True)))


def flattened(model: Any, rounds: int, columns: np.ndarray, n_classes: int) -> Boosted:
    """The first rounds of a model that read ``columns``, and whose labels are positions."""
    tables = node_tables(model, rounds)
    values = np.zeros((len(tables), model.max_leaf_nodes))
    for row, nodes in zip(values, tables, strict=True):
        own = nodes["value"][nodes["is_leaf"] != 0]
        row[: len(own)] = own
    # Of two classes, the trees score the second only.
    scored = model.classes_[-trees_in_a_round(len(model.classes_)) :]
    baseline = np.full(n_classes, NEVER)
    baseline[model.classes_] = 0
    baseline[scored] = vars(model)["_baseline_prediction"].ravel()
    return Boosted(flat_trees(tables, columns), values, np.tile(scored, rounds), baseline)
