"""Tables are typed by whole columns, and queried in SQL that a person, a model or code writes."""
