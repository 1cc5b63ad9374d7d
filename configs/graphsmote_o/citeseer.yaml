# Candidate 5, by val_acc over 3 runs: 0.6827, 0.6893, 0.6207, 0.2340, 0.7080.
model:
  class_path: GraphSMOTE
  init_args:
    variant: O
    monitor: val/acc
    hidden_channels: 128
    dropout: 0.8
    weight_decay: 0.001
data:
  init_args:
    name: CiteSeer
trainer:
  max_epochs: 200
