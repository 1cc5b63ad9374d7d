# Candidate 5, by val_acc over 3 runs: 0.6740, 0.6913, 0.6207, 0.2360, 0.7060.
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
