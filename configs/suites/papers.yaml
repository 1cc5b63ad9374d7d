# Table 2 of both papers: the tuned presets, with 20 labels per class.
methods:
  GCN: gcn/{dataset}
  NASA: nasa/{dataset}
  S-Mixup: s_mixup/{dataset}
datasets: [Cora, CiteSeer, PubMed, Photo, CS, Physics, Computers]
splits: 10 # Where they are random; a public split gets 10 seeds.
