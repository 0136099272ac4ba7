"""Numbers that are written as English words."""

NUMBER_WORDS = dict(
    zip(
        "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
        "fifteen sixteen seventeen eighteen nineteen twenty thirty forty fifty sixty seventy "
        "eighty ninety hundred".split(),
        [*range(20), *range(20, 101, 10)],
        strict=True,
    )
)
