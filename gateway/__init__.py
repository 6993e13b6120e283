"""Faces outward: webhooks, the REST API, and the command line that wires everything together."""
