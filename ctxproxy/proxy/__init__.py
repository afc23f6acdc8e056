"""The mitmproxy addons, one job each, and the code that hosts them."""
