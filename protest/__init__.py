"""PROTEST: a protocol conformance tester whose tests are Augmented Transition Networks."""
