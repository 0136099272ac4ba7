"""These loaders read Word, PowerPoint, OpenDocument and RTF files."""
