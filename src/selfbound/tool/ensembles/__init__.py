"""Reading the votes of fitted ensembles, and the tables that they vote on."""
