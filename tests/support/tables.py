"""A small table whose true content is known, and ways of saving it."""

import csv
import io

import numpy as np

HEADER = ["amount", "count", "city", "label"]
CITIES = ["São Paulo", "New York", "Köln"]


def records(n_rows=60, seed=0):
    """Rows of (float, int, str, str). The label is "yes" just where the amount is positive."""
    rng = np.random.default_rng(seed)
    amounts = (rng.choice([-1, 1], n_rows) * rng.integers(2_000, 12_000, n_rows) / 4).tolist()
    return [
        [amount, int(rng.integers(5_000)), CITIES[rng.integers(3)], "yes" if amount > 0 else "no"]
        for amount in amounts
    ]


def as_csv(rows, header=HEADER, **dialect):
    stream = io.StringIO()
    csv.writer(stream, **{"lineterminator": "\n", **dialect}).writerows(
        [header, *rows] if header else rows
    )
    return stream.getvalue()


def as_arff(rows, separator=",", end=""):
    header = (
        "% made up\n\n@RELATION t\n@attribute amount real\n@attribute 'count' integer\n"
        "@attribute city string\n@attribute label{no,yes}\n@data\n% rows\n"
    )
    lines = (separator.join([str(x), str(n), f"'{city}'", y]) for x, n, city, y in rows)
    return header + "".join(f"{line}{end}\n" for line in lines)


def workbook(merged=(), **sheets):
    import openpyxl

    book, stream = openpyxl.Workbook(), io.BytesIO()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    for cells in merged:
        sheet.merge_cells(cells)
    book.save(stream)
    return stream.getvalue()


def changed(rows, column, change):
    return [[change(cell) if j == column else cell for j, cell in enumerate(row)] for row in rows]


def saved(folder, content, name="table.csv"):
    path = folder / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path
