# Candidate 5, by val_acc over 3 runs: 0.6740, 0.6807, 0.5673, 0.2427, 0.6947.
model:
  class_path: GraphSMOTE
  init_args:
    variant: T
    monitor: val/acc
    hidden_channels: 128
    dropout: 0.8
    weight_decay: 0.001
data:
  init_args:
    name: CiteSeer
trainer:
  max_epochs: 200
