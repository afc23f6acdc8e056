"""The web page: JSON routes over the project, and the static files that draw them."""
