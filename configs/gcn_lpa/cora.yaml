# Candidate 1, by val_acc over 3 runs: 0.8067, 0.8033, 0.7947.
model:
  class_path: GCNLPA
  init_args:
    monitor: val/acc
    weight_decay: 0.0005
data:
  init_args:
    scaling: row_sum
    name: Cora
trainer:
  max_epochs: 200
