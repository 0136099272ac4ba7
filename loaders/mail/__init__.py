"""These loaders read single emails, Outlook messages and mailboxes."""
