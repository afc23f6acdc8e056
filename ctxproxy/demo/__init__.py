"""The scripted model, and what the demo and the tests play with it."""
