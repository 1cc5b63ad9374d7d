# The "less label" columns of NASA's Table 2: the tuned presets, with 5 labels per class.
methods:
  GCN: gcn/{dataset}
  NASA: nasa/{dataset}
  NASA, authors' settings: nasa_authors/{dataset}
datasets:
  Cora-5: {name: Cora, split: few_label, train_per_class: 5}
  CiteSeer-5: {name: CiteSeer, split: few_label, train_per_class: 5}
  PubMed-5: {name: PubMed, split: few_label, train_per_class: 5}
