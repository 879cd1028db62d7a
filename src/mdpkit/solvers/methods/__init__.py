"""Ways to propose values. Nothing here is trusted."""
