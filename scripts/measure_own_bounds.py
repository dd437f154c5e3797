"""Our bounds, written as a user would, against the exact solver on the paper's 16 tasks.

Run it after the target `paper`, in the same folder.
"""

import sys
import time
from pathlib import Path

import pandas as pd

from selfbound.core.votes.sample import Sample
from selfbound.experiments import load_results
from selfbound.experiments.fits.own_bound import Objective, minimise

sys.path.append(str(Path(__file__).parents[1] / "tests"))

results, rows = load_results("results/paper"), []
asked = "grid == 'table1_exact' and algorithm in ('first_order', 'tandem', 'seeger')"
for index, row in results.table.query(asked).iterrows():
    votes = results.votes(index)
    sample, wrong = Sample(votes.votes, votes.y, votes.classes), votes.votes != votes.y[:, None]
    for concave in False, True:
        start = time.process_time()
        objective = Objective.of(f"support.own_bounds.{row.algorithm}", {}, wrong, row.delta, None)
        _, bound, _ = minimise(objective, sample, concave, seed=0)
        rows.append((row.algorithm, concave, abs(bound - row.bound), time.process_time() - start))
table = pd.DataFrame(rows, columns=["bound", "concave", "largest gap", "most CPU seconds"])
print(table.groupby(["bound", "concave"]).max())
