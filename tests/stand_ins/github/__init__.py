"""A stand-in for GitHub: what people do on the site, the webhooks it sends, and its REST API."""

from tests.stand_ins.github.rest import GitHub

__all__ = ["GitHub"]
