"""Servers on loopback that stand in for a provider."""
