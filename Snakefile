"""The C-bound paper, from its source files to its tables and figures.

    download → prepare → grow → fit → aggregate → table1, table2, comparison, figure1-3 → page

conf/experiment/paper.yaml lists the 16 tasks and the 7 algorithms, and `plan` turns that list into
each job's inputs and params. The other targets pass through the same first five rules.

A {key} is a short hash of the settings, code and library versions behind a file, so any change asks
for a new file. Each job's `context` lets it check that none of these changed during the run.
"""

from selfbound.experiments.workflow.planner import Planner

plan = Planner(workflow, config)

SOURCE = f"{plan.data_folder}/{{source}}/parsed{{variant}}.npz"
TASK = f"{plan.cache}/tasks/{{dataset}}-{{key}}.npz"
VOTES = f"{plan.cache}/votes/{{dataset}}/{{voters}}-{{key}}/seed{{seed}}.npz"
FITS = f"{plan.cache}/fits/{{target}}/{{grid}}/{{batch}}.json"
RESULTS = "results/{target}/results.csv"

PAPER_RESULTS = multiext("results/paper/", "results.csv", "result.json", "run.json")
ENVIRONMENT = "envs/selfbound.yaml"


wildcard_constraints:
    target=plan.target_pattern,
    source=r"[^/]+",
    variant=r"(-[0-9a-f]+)?",
    key=r"[0-9a-f]+",
    seed=r"\d+",


localrules: download, aggregate, table1, table2, comparison, figure1, figure2, figure3, page


report: "captions/workflow.rst"


onerror:
    plan.suggest_subset()


rule paper:
    """The C-bound paper: all of results/paper/."""
    default_target: True
    input: plan.products("paper")


rule download:
    """Fetch a source by the first route that works, and check it against its fingerprint."""
    output: SOURCE
    params:
        dataset=plan.param("dataset"),
        data=plan.data,
        context=plan.context,
    log: "results/logs/download/{source}{variant}.log"
    benchmark: "results/benchmarks/download/{source}{variant}.tsv"
    priority: 2
    conda: ENVIRONMENT
    script: "scripts/stages/download.py"


rule prepare:
    """Choose a task's classes, then split, encode and scale its rows."""
    input: source=plan.inputs(TASK)
    output: task=TASK
    params:
        dataset=plan.param("dataset"),
        data=plan.data,
        context=plan.context,
    log: "results/logs/prepare/{dataset}-{key}.log"
    benchmark: "results/benchmarks/prepare/{dataset}-{key}.tsv"
    priority: 1
    conda: ENVIRONMENT
    script: "scripts/stages/prepare.py"


# The tasks under `quick_to_grow` get no job here at first: `fit` grows their voters in the same way.
rule grow:
    """Grow the voters on their own rows, and keep their votes on the certifying and test rows."""
    input: task=plan.inputs(VOTES)
    output: votes=VOTES
    params:
        settings=plan.param("settings"),
        task=plan.param("task"),
        data=plan.data,
        context=plan.context,
    log: "results/logs/grow/{dataset}/{voters}-{key}/seed{seed}.log"
    benchmark: "results/benchmarks/grow/{dataset}/{voters}-{key}/seed{seed}.tsv"
    conda: ENVIRONMENT
    script: "scripts/stages/grow.py"


rule fit:
    """Learn and certify the weights, for a batch of pairs of an algorithm and a task."""
    input: votes=plan.inputs(FITS)
    output: fits=FITS
    params:
        fits=plan.param("fits"),
        optional=plan.param("optional"),
        forced_at=plan.param("forced_at"),
        data=plan.data,
        context=plan.context,
    log: "results/logs/fit/{target}/{grid}/{batch}.log"
    benchmark: "results/benchmarks/fit/{target}/{grid}/{batch}.tsv"
    priority: plan.largest_first(FITS)
    conda: ENVIRONMENT
    script: "scripts/stages/fit.py"


rule aggregate:
    """Gather a target's fits into one table, and remove what was drawn from an earlier one."""
    input:
        fits=plan.inputs(RESULTS),
        changed=plan.if_outdated(RESULTS),
    output:
        report(RESULTS, "captions/results.rst", "{target}", labels={"file": "results.csv"}),
        report("results/{target}/records.zip", "captions/records.rst", "{target}", labels={"file": "records.zip"}),
        multiext("results/{target}/", "result.json", "run.json", "contents.json"),
    params:
        rows=plan.param("rows"),
        run=plan.param("run"),
        key=plan.param("key"),
        drawn=plan.param("drawn"),
        context=plan.context,
    log: "results/logs/aggregate/{target}.log"
    benchmark: "results/benchmarks/aggregate/{target}.tsv"
    conda: ENVIRONMENT
    script: "scripts/stages/aggregate.py"


# conf/experiment/paper/reports.yaml gives each of these rules its files, and the function of
# selfbound.reports.paper that its script calls.


rule table1:
    """Table 1, test risks and bounds on the 16 tasks: results/paper/table1.{md,tex,csv}."""
    input: PAPER_RESULTS, plan.paper["table1"].other_inputs
    output: plan.paper["table1"].outputs
    params: report=plan.param("report"), context=plan.context
    log: "results/logs/paper/table1.log"
    benchmark: "results/benchmarks/paper/table1.tsv"
    conda: ENVIRONMENT
    script: "scripts/stages/report.py"


rule table2:
    """Table 2, the sizes of the tasks: results/paper/table2.{md,tex,csv}."""
    input: PAPER_RESULTS, plan.paper["table2"].other_inputs
    output: plan.paper["table2"].outputs
    params: report=plan.param("report"), context=plan.context
    log: "results/logs/paper/table2.log"
    benchmark: "results/benchmarks/paper/table2.tsv"
    conda: ENVIRONMENT
    script: "scripts/stages/report.py"


rule comparison:
    """Table 1 beside the printed one, cell by cell: results/paper/comparison.md."""
    input: PAPER_RESULTS, plan.paper["comparison"].other_inputs
    output: plan.paper["comparison"].outputs
    params: report=plan.param("report"), context=plan.context
    log: "results/logs/paper/comparison.log"
    benchmark: "results/benchmarks/paper/comparison.tsv"
    conda: ENVIRONMENT
    script: "scripts/stages/report.py"


rule figure1:
    """Figure 1, Algorithm 3 against its rivals: results/paper/figure1.{pdf,png}."""
    input: PAPER_RESULTS, plan.paper["figure1"].other_inputs
    output: plan.paper["figure1"].outputs
    params: report=plan.param("report"), context=plan.context
    log: "results/logs/paper/figure1.log"
    benchmark: "results/benchmarks/paper/figure1.tsv"
    conda: ENVIRONMENT
    script: "scripts/stages/report.py"


rule figure2:
    """Figure 2, joint error and disagreement on the large tasks: results/paper/figure2.{pdf,png}."""
    input: PAPER_RESULTS, plan.paper["figure2"].other_inputs
    output: plan.paper["figure2"].outputs
    params: report=plan.param("report"), context=plan.context
    log: "results/logs/paper/figure2.log"
    benchmark: "results/benchmarks/paper/figure2.tsv"
    conda: ENVIRONMENT
    script: "scripts/stages/report.py"


rule figure3:
    """Figure 3, the same on the small tasks: results/paper/figure3.{pdf,png}."""
    input: PAPER_RESULTS, plan.paper["figure3"].other_inputs
    output: plan.paper["figure3"].outputs
    params: report=plan.param("report"), context=plan.context
    log: "results/logs/paper/figure3.log"
    benchmark: "results/benchmarks/paper/figure3.tsv"
    conda: ENVIRONMENT
    script: "scripts/stages/report.py"


rule page:
    """All of the above on one page: results/paper/report.html."""
    input: PAPER_RESULTS, plan.paper["page"].other_inputs
    output: plan.paper["page"].outputs
    params: report=plan.param("report"), context=plan.context
    log: "results/logs/paper/page.log"
    benchmark: "results/benchmarks/paper/page.tsv"
    conda: ENVIRONMENT
    script: "scripts/stages/report.py"


include: "rules/other_targets.smk"
