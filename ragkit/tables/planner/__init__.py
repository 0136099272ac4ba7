"""Code plans a query from a question, if it can account for every word.

`linking` finds what each phrase may stand for, and lists the readings of the whole question. The
`rules` rewrite a reading, `compose` makes a plan of what is left, and `planner` chooses among the
plans. The words themselves are in `english.toml`.
"""
