# Candidate 3, by val_acc over 2 runs: 0.8490, 0.8490, 0.8520.
model:
  class_path: Consensus
  init_args:
    hidden_channels: 32
    weight_decay: 0.016
    backbone_args:
      input_dropout: 0.1
    alpha: 0.5
    temperature: 0.4
    augmentation: none
    drop_rate: 0.0
    anchoring: 1.0
    alignment: 0.0
    warmup_epochs: 60
    ramp_epochs: 50
data:
  init_args:
    scaling: auto
    name: PubMed
trainer:
  max_epochs: 300
