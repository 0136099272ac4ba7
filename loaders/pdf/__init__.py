"""The PDF loader extracts the lines of each page, and puts them in reading order."""
