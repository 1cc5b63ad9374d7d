# What NASA and each of its two parts add on the Amazon graphs, at the authors' settings.
methods:
  GCN: {config: "nasa_authors/{dataset}", model.alpha: 0, model.augmentation: none}
  Neighbor Replace alone: {config: "nasa_authors/{dataset}", model.alpha: 0}
  The loss alone: {config: "nasa_authors/{dataset}", model.augmentation: none}
  NASA: nasa_authors/{dataset}
datasets: [Photo, Computers]
splits: 10
