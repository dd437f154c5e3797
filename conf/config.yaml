# One fit, as `selfbound run` composes it. The files of experiment/ describe grids of such fits.
defaults:
  - _self_
  - data: default
  - dataset: wdbc
  - voters: trees
  - algorithm: lacasse
  - override hydra/launcher: joblib
  - override hydra/job_logging: none

seed: 0 # the repetition: picks the split and the voters; 0 is the paper's
draw: 0 # reseeds the learner alone
delta: 0.05
use: # cut the votes down without growing new voters; null keeps all
  rows: null
  voters: null
select: null # {KEY: [VALUE, ...]}: fit each with a share of delta, and keep the lowest bound

voters: # what a file of voters/ may set, beside the options of its family
  name: ???
  family: ??? # trees, stumps, forest, network, estimator, given, or module.function
  split: one_way # one_way, halves, out_of_bag, same_rows or none

algorithm: # all that a file of algorithm/ may set
  name: ???
  title: null # how tables and figures name it; it may hold $formulas$
  learn: null # an algorithm of selfbound.learn, or module.function
  bound: null # or module.function, a bound of your own to minimise
  concave: null # true: that bound is concave in the moments, and gets the exact solver
  solver: auto
  method: auto # certifies the weights that module.function returns
  options: {}
  paper: {} # more options, when the solver is `paper`
  adam: {} # more options, when the solver is `adam`
  also_certify: {} # label: {method, options}; a further row for the same weights
  published_bound: false # published MinCq: report the bound with KL = 0 and delta / 20
  balanced_rows: null # published MinCq: train on this many rows, as many of each class
  slips: # what the authors' code did, as docs/background/ lists it; any makes `certified` false
    previous_kl: false # KL from the step before the last
    bisection: false # the worst case of the lacasse bound, from a coarse search
    dropped_tie: false # the binomial loss leaves out the 50-50 tie
    one_delta: false # two halves pay for delta, not its square
    estimate: false # Monte Carlo estimates in the bound and the test risk
    lost_gradient: false # training ignores the gradient of the divergence
    zero_label: false # naive Bayes compares votes of -1 and +1 with labels of 0 and 1
    optimiser: null # sign_steps, adam or cocob
    epochs: null
    batch_size: null # null: all rows

data:
  cache: results/cache

task_lists:
  paper: [letter_a_b, letter_d_o, letter_o_q, credit, glass, heart, tictactoe, usvotes, wdbc,
          mnist_1_7, mnist_4_9, mnist_5_6, fashion_co_sh, fashion_sa_bo, fashion_to_pu, adult]
  openml: [openml_autos, openml_banknote_authentication, openml_blood_transfusion_service_center,
           openml_breast_w, openml_cmc, openml_credit_g, openml_diabetes, openml_eeg_eye_state,
           openml_first_order_theorem_proving, openml_heart_statlog, openml_hill_valley,
           openml_ilpd, openml_ionosphere, openml_kc1, openml_kr_vs_kp, openml_mfeat_karhunen,
           openml_mfeat_morphological, openml_one_hundred_plants_shape, openml_page_blocks,
           openml_pc1, openml_phoneme, openml_qsar_biodeg, openml_satimage, openml_segment,
           openml_sonar, openml_soybean, openml_spambase, openml_steel_plates_fault, openml_vehicle,
           openml_yeast]

hydra:
  job:
    name: run
    chdir: false
  run:
    dir: results/runs/${now:%Y-%m-%d_%H-%M-%S_%f}
  sweep:
    dir: results/runs/${now:%Y-%m-%d_%H-%M-%S_%f}
  hydra_logging:
    handlers:
      console:
        stream: ext://sys.stderr # standard output is for the table
  callbacks:
    folder:
      _target_: selfbound.experiments.commands.sweep.NoteFolder
  help:
    app_name: selfbound run
    header: Run one fit, or a sweep with -m.
    footer: Hydra's own flags are listed by --hydra-help.
    template: |
      usage: selfbound run [-m] [--config-dir FOLDER] [KEY=VALUE ...]

      ${hydra.help.header}

        selfbound run dataset=wdbc algorithm=lacasse
        selfbound run -m dataset=wdbc,glass algorithm=seeger,lacasse delta=0.05,0.01

      Choices:

      $APP_CONFIG_GROUPS
      `selfbound run --cfg job` prints every key that can be set.
      ${hydra.help.footer}
