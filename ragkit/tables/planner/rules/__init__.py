"""The rules that rewrite the mentions of a reading into conditions, aggregates and rankings."""
