"""Stand-ins for what lies outside, for the tests, the demo and `doctor`."""
