"""Read what users pass along with a model: values, sets of states and limits."""
