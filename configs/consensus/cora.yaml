# Candidate 1, by val_acc over 3 runs: 0.8313, 0.8233, 0.8300.
model:
  class_path: Consensus
  init_args:
    hidden_channels: 16
    weight_decay: 0.0015
    backbone_args:
      input_dropout: 0.75
    alpha: 1.2
    temperature: 0.6
    augmentation: none
    drop_rate: 0.5
    anchoring: 0.1
    alignment: 0.0
    warmup_epochs: 50
    ramp_epochs: 100
data:
  init_args:
    scaling: auto
    name: Cora
trainer:
  max_epochs: 800
