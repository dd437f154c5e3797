"""Pickled classifiers of release 0.1.0 name ``selfbound.voters.*``, which is in ``estimator``."""

import sys
from importlib import import_module

for _name in ("encoding", "flat_trees", "panel"):
    sys.modules[f"{__name__}.{_name}"] = import_module(f"selfbound.estimator.voters.{_name}")
