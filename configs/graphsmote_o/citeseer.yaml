# Candidate 5, by val_acc over 3 runs: 0.6827, 0.6800, 0.4993, 0.2267, 0.6887.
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
