"""How the labelled nodes differ from the others, and what held-out labels then say of those."""
