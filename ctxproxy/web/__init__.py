"""The web page: JSON routes over the actions, and the static files that draw them."""
