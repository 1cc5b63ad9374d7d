# Candidate 3, by val_acc over 2 runs: 0.7730, 0.7700, 0.8310.
model:
  class_path: GraphVAT
data:
  init_args:
    name: PubMed
trainer:
  max_epochs: 300
