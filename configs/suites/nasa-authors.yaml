# NASA at its authors' settings. suites/amazon and suites/few-labels have its paper's other cells.
methods:
  NASA, authors' settings: nasa_authors/{dataset}
datasets: [Cora, CiteSeer, PubMed]
