defaults: [csv, _self_]
name: spirals
path: spirals.csv # from the folder that you run in
target: arm
scale: standard
