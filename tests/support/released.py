"""Repeating the calls whose results release 0.1.0 stored in fixtures/library-format-1."""

import pandas as pd

import selfbound as sb


def first_column(X):
    # Stored certificates hold the digest of this code.
    return X.iloc[:, 0].to_numpy() if hasattr(X, "iloc") else X[:, 0]


def rows_of(call, arrays):
    """One (votes, y) pair, or two halves. Votes of text come as a frame, with named voters."""
    pairs = [(arrays[f"{name}_votes"], arrays[f"{name}_y"]) for name in call["rows"]]
    if call["rows"] == ["text"]:
        return [(pd.DataFrame(votes, columns=list("abcd")), y) for votes, y in pairs]
    return pairs


def arguments_of(call, arrays):
    given = call["arguments"]
    return given | {"oob_mask": arrays["oob_mask"]} if "oob_mask" in given else given


def run(call, arrays):
    pairs, arguments = rows_of(call, arrays), arguments_of(call, arrays)
    if call["call"] == "learn_halves":
        return sb.learn_halves(*pairs, **arguments)
    model = [first_column] if call["call"] == "certify_model" else []
    return getattr(sb, call["call"])(*model, *pairs[0], **arguments)
