"""Changing the strings in a response's tool calls while the response streams."""
