"""What takes all pages to tell: headings, running lines, and the spelling of broken words."""
