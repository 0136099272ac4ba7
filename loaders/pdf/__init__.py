"""The PDF loader extracts each page's lines, and puts them in reading order."""
