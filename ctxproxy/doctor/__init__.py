"""The checks behind `doctor`. They live beside the demo because agents are tried against its scripted model."""
