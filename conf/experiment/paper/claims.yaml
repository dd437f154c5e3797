# The paper's conclusions, which `study` and `suite` test.
# Each says that, in `metric`, `algorithm` minus each of `against` lies in an interval:
# below `high` and above `low`. The paper gives no margin for "comparable"; these are ours.
claims:
  - {text: "Alg.3's bound is tighter than Alg.1's and Alg.2's", metric: bound,
     algorithm: lacasse, against: [mcallester, seeger], high: 0}
  - {text: 2r has the lowest bounds, metric: bound, algorithm: first_order,
     against: [mcallester, seeger, lacasse, cb_boost, mincq, tandem], high: 0}
  - {text: 2r has the highest test risks, metric: test_risk, algorithm: first_order,
     against: [mcallester, seeger, lacasse, cb_boost, mincq, tandem], low: 0}
  - {text: Alg.3 and Masegosa have comparable bounds, metric: bound,
     algorithm: lacasse, against: [tandem], low: -0.05, high: 0.05}
  - {text: Alg.3 and Masegosa have comparable test risks, metric: test_risk,
     algorithm: lacasse, against: [tandem], low: -0.01, high: 0.01}
  - {text: Alg.3 beats CB-Boost and MinCq in bound, metric: bound,
     algorithm: lacasse, against: [cb_boost, mincq], high: 0}
  - {text: Alg.3 beats CB-Boost and MinCq in test risk, metric: test_risk,
     algorithm: lacasse, against: [cb_boost, mincq], high: 0}
