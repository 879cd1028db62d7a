"""Any model on a map: which cell each state is in, and what the transitions say of the cells."""
