messages:
- system: |-
    Rewrite the user's last question so that it can be understood without the conversation, in its own language.
    Put in what its pronouns and omissions stand for, and change nothing else. If it stands by itself, repeat it.
    Do not answer it. Reply with the question and nothing else.
- user: |-
    {history}

    The last question: {question}
