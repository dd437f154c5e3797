"""Our bounds, written as a user would, against the exact solver on the paper's 16 tasks.

The votes come from results/cache/ in the current folder, and are grown if it lacks them.
"""

import sys
import time
from pathlib import Path

import pandas as pd
import yaml

import selfbound as sb
from selfbound.core.votes.sample import Sample
from selfbound.experiments import load_votes
from selfbound.experiments.fits.own_bound import Objective, minimise
from selfbound.experiments.locations import CONF

sys.path.append(str(Path(__file__).parents[1] / "tests"))

DELTA = 0.05

rows = []
for task in yaml.safe_load((CONF / "config.yaml").read_bytes())["task_lists"]["paper"]:
    votes = load_votes(task)
    wrong = votes.votes != votes.y[:, None]
    for name in "first_order", "tandem", "seeger":
        exact = sb.learn(votes.votes, votes.y, name, delta=DELTA, solver="exact").certificate
        for concave in False, True:
            start = time.process_time()
            objective = Objective.of(f"support.own_bounds.{name}", {}, wrong, DELTA, None)
            _, bound, _ = minimise(objective, Sample(votes.votes, votes.y), concave, seed=0)
            rows.append((name, concave, abs(bound - exact.raw_bound), time.process_time() - start))
table = pd.DataFrame(rows, columns=["bound", "concave", "largest gap", "most CPU seconds"])
print(table.groupby(["bound", "concave"]).max())
