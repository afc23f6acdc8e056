"""Numbers, lists and columns as people read them."""
