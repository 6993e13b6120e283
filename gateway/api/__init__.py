"""The REST API. Each handler translates HTTP and calls one function."""
