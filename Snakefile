"""The experiments, from source files to tables and figures.

Every choice is in conf/, and docs/reference/pipeline.md describes both. A {key} is a short hash of
the settings, code and versions behind a file, so any change asks for a new file.
"""

from selfbound.experiments.workflow.rules import Workflow

jobs = Workflow(workflow, config)
paper = jobs.paper

SOURCE = f"{jobs.data}/{{source}}/parsed{{variant}}.npz"
TASK = f"{jobs.cache}/tasks/{{dataset}}-{{key}}.npz"
VOTES = f"{jobs.cache}/votes/{{dataset}}/{{voters}}-{{key}}/seed{{seed}}.npz"
FITS = f"{jobs.cache}/fits/{{target}}/{{grid}}/{{batch}}.json"
RESULTS = "results/{target}/results.csv"

ENVIRONMENT = "envs/selfbound.yaml"
WORK = "{jobs.worker} {params.job:q} 2>&1 | tee {log:q}"


wildcard_constraints:
    target=jobs.target_pattern,
    source=r"[^/]+",
    variant=r"(-[0-9a-f]+)?",
    key=r"[0-9a-f]+",
    seed=r"\d+",


localrules: download, aggregate, table1, table2, comparison, figure1, figure2, figure3, page


report: "captions/workflow.rst"


onerror:
    jobs.suggest_subset()


rule all:
    """The C-bound paper and its follow-ups."""
    input: jobs.products("paper", "followups")


for target, rule_name in jobs.targets.items():

    rule:
        """All that this file of conf/experiment/ asks for, in results/."""
        name: rule_name
        default_target: target == "paper"
        input: jobs.products(target)


rule download:
    """Fetch a source by the first route that works, and check it against its fingerprint."""
    output: SOURCE
    log: "results/logs/download/{source}{variant}.log"
    benchmark: "results/benchmarks/download/{source}{variant}.tsv"
    params: job=jobs.describe
    conda: ENVIRONMENT
    shell: WORK


rule prepare:
    """Choose a task's classes, then split, encode and scale its rows."""
    input: jobs.inputs_of(TASK)
    output: TASK
    log: "results/logs/prepare/{dataset}-{key}.log"
    benchmark: "results/benchmarks/prepare/{dataset}-{key}.tsv"
    params: job=jobs.describe
    conda: ENVIRONMENT
    shell: WORK


rule grow:
    """Grow the voters on their own rows, and keep their votes on the certifying and test rows."""
    input: jobs.inputs_of(VOTES)
    output: VOTES
    log: "results/logs/grow/{dataset}/{voters}-{key}/seed{seed}.log"
    benchmark: "results/benchmarks/grow/{dataset}/{voters}-{key}/seed{seed}.tsv"
    params: job=jobs.describe
    conda: ENVIRONMENT
    shell: WORK


rule fit:
    """Learn and certify a batch of votes: by default, one algorithm on all tasks of a grid."""
    input: jobs.inputs_of(FITS)
    output: FITS
    log: "results/logs/fit/{target}/{grid}/{batch}.log"
    benchmark: "results/benchmarks/fit/{target}/{grid}/{batch}.tsv"
    params: job=jobs.describe
    conda: ENVIRONMENT
    shell: WORK


rule aggregate:
    """Gather a target's fits into one table, and remove what was drawn from an earlier one."""
    input: jobs.inputs_of(RESULTS)
    output:
        report(RESULTS, category="{target}", caption="captions/results.rst", labels={"file": "results.csv"}),
        multiext("results/{target}/", "result.json", "run.json", "contents.json"),
    log: "results/logs/aggregate/{target}.log"
    benchmark: "results/benchmarks/aggregate/{target}.tsv"
    params: job=jobs.describe
    conda: ENVIRONMENT
    shell: WORK


rule table1:
    """Table 1, test risks and bounds on the 16 tasks: results/paper/table1.{md,tex,csv}."""
    input: jobs.inputs_of(paper["table1"].files[0])
    output: paper["table1"].outputs
    log: "results/logs/paper/table1.log"
    benchmark: "results/benchmarks/paper/table1.tsv"
    params: job=jobs.describe
    conda: ENVIRONMENT
    shell: WORK


rule table2:
    """Table 2, the sizes of the tasks: results/paper/table2.{md,tex,csv}."""
    input: jobs.inputs_of(paper["table2"].files[0])
    output: paper["table2"].outputs
    log: "results/logs/paper/table2.log"
    benchmark: "results/benchmarks/paper/table2.tsv"
    params: job=jobs.describe
    conda: ENVIRONMENT
    shell: WORK


rule comparison:
    """Table 1 beside the printed one, cell by cell: results/paper/comparison.md."""
    input: jobs.inputs_of(paper["comparison"].files[0])
    output: paper["comparison"].outputs
    log: "results/logs/paper/comparison.log"
    benchmark: "results/benchmarks/paper/comparison.tsv"
    params: job=jobs.describe
    conda: ENVIRONMENT
    shell: WORK


rule figure1:
    """Figure 1, Algorithm 3 against its rivals: results/paper/figure1.{pdf,png}."""
    input: jobs.inputs_of(paper["figure1"].files[0])
    output: paper["figure1"].outputs
    log: "results/logs/paper/figure1.log"
    benchmark: "results/benchmarks/paper/figure1.tsv"
    params: job=jobs.describe
    conda: ENVIRONMENT
    shell: WORK


rule figure2:
    """Figure 2, joint error and disagreement on the large tasks: results/paper/figure2.{pdf,png}."""
    input: jobs.inputs_of(paper["figure2"].files[0])
    output: paper["figure2"].outputs
    log: "results/logs/paper/figure2.log"
    benchmark: "results/benchmarks/paper/figure2.tsv"
    params: job=jobs.describe
    conda: ENVIRONMENT
    shell: WORK


rule figure3:
    """Figure 3, the same on the small tasks: results/paper/figure3.{pdf,png}."""
    input: jobs.inputs_of(paper["figure3"].files[0])
    output: paper["figure3"].outputs
    log: "results/logs/paper/figure3.log"
    benchmark: "results/benchmarks/paper/figure3.tsv"
    params: job=jobs.describe
    conda: ENVIRONMENT
    shell: WORK


rule page:
    """All of the above on one page: results/paper/report.html."""
    input: jobs.inputs_of(paper["page"].files[0])
    output: paper["page"].outputs
    log: "results/logs/paper/page.log"
    benchmark: "results/benchmarks/paper/page.tsv"
    params: job=jobs.describe
    conda: ENVIRONMENT
    shell: WORK


for other in jobs.other_reports:

    rule:
        """An entry under `reports` in another target's file."""
        name: other.generated_name
        localrule: True
        input: jobs.inputs_of(other.files[0])
        output: other.outputs
        log: f"results/logs/{other.target}/{other.name}.log"
        benchmark: f"results/benchmarks/{other.target}/{other.name}.tsv"
        params: job=jobs.describe
        conda: ENVIRONMENT
        shell: WORK


for alias, files in jobs.released_names.items():

    rule:
        name: alias
        input: files
