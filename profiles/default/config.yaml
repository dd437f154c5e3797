# Snakemake reads this profile by itself, because it lies beside the Snakefile.
keep-going: true # a dead download stops only what needs it
scheduler: greedy # the default starts an integer-programming solver for every decision
# Every file is written by rename and the cache has locks of its own, so a killed run resumes
# with the same command.
nolock: true
rerun-incomplete: true
# Settings, code and versions are in the files' names, so Snakemake's own memory of them is not needed.
rerun-triggers: mtime
