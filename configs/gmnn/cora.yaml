# Candidate 2, by val_acc over 3 runs: 0.7987, 0.8080, 0.8033.
model:
  class_path: GMNN
  init_args:
    fallback: false
data:
  init_args:
    name: Cora
trainer:
  max_epochs: 400
