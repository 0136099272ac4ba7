"""Each splitter offers its preferred break points, and `packing` cuts the text at them."""
