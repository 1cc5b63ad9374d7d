# Candidate 4, by val_acc over 2 runs: 0.7730, 0.7700, 0.8260, 0.8340, 0.8130.
model:
  class_path: GraphVAT
  init_args:
    weight_decay: 0.01
    alignment: 1.0
    fallback: false
data:
  init_args:
    name: PubMed
trainer:
  max_epochs: 300
