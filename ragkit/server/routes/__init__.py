"""These are the server's HTTP routes.

The docstrings of the routes, and of the classes that they take and return, are published in the
OpenAPI document.
"""
