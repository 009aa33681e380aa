# Rerun with: hetbias run -f record.yml -o FOLDER
format_version: 3
notebook: paper2
parameters:
  table: 2
  alpha: null
  beta: null
  clusters: 30
  individuals: null
  repeats: null
  exposure: cluster
  variance1:
  - 0.5
  - 1.0e-05
  variance2: 0.5
  reps: 2000
  seed: 1
versions:
  hetbias: 0.2.0
