"""Behind the Snakefile: the plan of each target, what its scripts share, and a run's progress."""

# The display of progress listens to this logger for each folder of results that is asked for.
ASKED = "selfbound.asked"
# It sets this variable, which keeps the jobs' own output in their logs and off the terminal.
LOG_ONLY = "SELFBOUND_LOG_ONLY"
