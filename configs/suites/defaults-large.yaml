# The same question on the larger graphs, with 5 runs each.
methods: [Supervised, SelfTraining, NASA, SMixup]
datasets:
  PubMed: PubMed
  PubMed-5: {name: PubMed, split: few_label, train_per_class: 5}
  PubMed-3: {name: PubMed, split: few_label, train_per_class: 3}
  Photo: Photo
  CS: CS
  Physics: Physics
  Computers: Computers
runs: 5
