"""A rule for each other file of conf/experiment/, and one for each entry under its `reports`."""


rule all:
    """The C-bound paper and its follow-ups."""
    input: plan.products("paper", "followups")


for target, rule_name in plan.other_targets.items():

    rule:
        """All that this file of conf/experiment/ asks for, in results/."""
        name: rule_name
        input: plan.products(target)


for other in plan.other_reports:

    rule:
        """An entry under `reports` in a target's file."""
        name: f"plot_{other.target}_{other.name}"
        localrule: True
        input:
            multiext(f"results/{other.target}/", "results.csv", "result.json", "run.json"),
            other.other_inputs,
        output: other.outputs
        params: report=plan.param("report"), context=plan.context
        log: f"results/logs/{other.target}/{other.name}.log"
        benchmark: f"results/benchmarks/{other.target}/{other.name}.tsv"
        conda: f"../{ENVIRONMENT}"
        script: "../scripts/stages/report.py"
