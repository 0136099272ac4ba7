"""These are the server's HTTP routes."""
