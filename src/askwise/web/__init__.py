"""The local web app: forms and pages around the library, with no rule of its own."""

from askwise.web.app import create_app, serve

__all__ = ["create_app", "serve"]
