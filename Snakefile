"""Wiring only. Every choice is in conf/, and docs/reference/pipeline.md describes both.

A job is named after a hash of its settings and code, so any change asks for a new file.
"""

from selfbound.experiments.workflow import Workflow

jobs = Workflow(config)
WORK = "{jobs.worker:q} {jobs.cache:q}/jobs/{params.job}.json {output:q} 2>&1 | tee {log:q}"


localrules: download, stamp, aggregate


onstart:
    jobs.hand_out(workflow.dag_settings.forceall, workflow.dag_settings.forcerun)


onerror:
    jobs.suggest_subset()


rule all:
    input: lambda _: jobs.outputs("paper", "followups")


for target in jobs.targets:

    rule:
        name: target
        default_target: target == "paper"
        input: lambda _, target=target: jobs.outputs(target)


for stage in ("download", "prepare", "grow", "fit"):

    rule:
        name: stage
        input: lambda wildcards: jobs.inputs(wildcards.job)
        output: f"{jobs.cache}/{stage}/{{job}}.done"
        log: f"results/logs/{stage}/{{job}}.log"
        params: job="{job}"
        shell: WORK


# Only the newest stamp is kept, so a return to earlier settings is noticed too.
rule stamp:
    output: touch("results/{target}/.stamps/{step}/{job}")
    shell: "rm -f results/{wildcards.target:q}/.stamps/{wildcards.step:q}/*"


rule aggregate:
    input: lambda wildcards: jobs.inputs(jobs.aggregate(wildcards.target))
    output: multiext("results/{target}/", "results.csv", "result.json", "run.json")
    log: "results/logs/aggregate/{target}.log"
    params: job=lambda wildcards: jobs.aggregate(wildcards.target)
    shell: WORK


for report in jobs.reports:

    rule:
        name: f"plot_{report.target}_{report.name}"
        localrule: True
        input: lambda _, report=report: jobs.inputs(jobs.plot(report))
        output: report.files
        log: f"results/logs/plot/{report.target}-{report.name}.log"
        params: job=lambda _, report=report: jobs.plot(report)
        shell: WORK
