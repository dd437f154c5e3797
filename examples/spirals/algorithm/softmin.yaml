name: softmin
learn: softmin.learn
method: first_order # certifies the weights that it returns
options:
  temperature: 0.02
